"""Finds the square of the palm in a picture of a hand on a dark background."""

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d

from biomux.sdk import Array, show
from biomux_plugins.common.skin import slopes

SIDE = 128
# From the background (0) to Otsu's threshold (1). Low first: fingers are lit less well than the palm.
_HAND_LEVELS = (0.2, 0.1, 0.6)
_MAX_BACKGROUND = 0.3  # of the hand's brightness
_MAX_ON_FRAME = 0.25  # the wrist, and perhaps fingertips
_MAX_INNER_EDGES = 0.075
_RIM_PIXELS = 25
_MIN_ON_HAND = 0.9
_MIN_RADIUS = 0.13  # of the picture's side
_GAP_LENGTH = 0.9  # this and the next three are in palm radii
_MIN_GAP_DEPTH = 0.12
_MIN_GAP_WALLS = 0.1
_SPAN_LIMITS = (0.9, 2.0)  # between the outer valleys
_VALLEY_FLOOR = 0.04  # this and the rest are in spans
_MIN_FINGER = 0.05
_FINGER_LANES = (-1.0, -0.5, 0.0, 0.5, 1.0)
_CENTRE_OFFSET = 0.7
_SQUARE_SIDE = 1.0
# Where the middle valley and the palm's centre lie.
_LAYOUT = np.array([[0.0, 0.05], [0.0, 0.9]])
_LAYOUT_SLACK = np.array([[0.3, 0.35], [0.45, 0.55]])


def hand_valleys(grey: Array) -> Array | None:
    """The `finger_valleys` of a picture of about 330 x 330 pixels, or None if it shows no hand."""
    for level in _HAND_LEVELS:
        mask = hand_mask(grey, level)
        show("hand", mask)
        valleys = finger_valleys(mask) if _is_skin_on_dark(grey, mask) else None
        if valleys is not None and _has_palm_and_fingers(mask, valleys):
            return valleys
    return None


def hand_mask(grey: Array, level: float) -> Array:
    """1 on the largest bright shape, without its holes and without thin reflections."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.0)
    otsu, _ = cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)
    background = float(np.median(smooth[smooth <= max(otsu, smooth.min())]))
    bright = (smooth > background + level * (otsu - background)).astype(np.uint8)
    opened = cv2.morphologyEx(bright, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    outlines, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros_like(grey)
    if outlines:
        cv2.drawContours(mask, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return mask


def finger_valleys(mask: Array) -> Array | None:
    """The floors (x, y) of the gaps beside the index and little fingers, or None if this is no hand.

    With the fingers pointing up, the left one comes first.
    """
    inset = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, radius, _, peak = cv2.minMaxLoc(inset)
    if radius < _MIN_RADIUS * np.sqrt(mask.size):
        return None
    centre = np.array(peak)
    gaps = _gaps(mask, centre, radius)
    if len(gaps) < 3:
        return None
    floors = np.array([gap[len(gap) // 2] for gap in gaps])
    # The three gaps between the fingers lie closer together than any three that include the thumb's.
    steps = np.linalg.norm(np.roll(floors, -1, axis=0) - floors, axis=1)
    first = int(np.argmin(steps + np.roll(steps, -1)))
    middle, last = (first + 1) % len(gaps), (first + 2) % len(gaps)
    if _towards_wrist(floors[last] - floors[first]) @ (centre - floors[first]) < 0:
        first, last = last, first
    valleys = np.array([floors[first], floors[last]])
    for _ in range(3):  # settles on the tangent that the two gaps share
        valleys = np.array([_floor(gaps[side], valleys[1] - valleys[0]) for side in (first, last)])
    if not _SPAN_LIMITS[0] < np.linalg.norm(valleys[1] - valleys[0]) / radius < _SPAN_LIMITS[1]:
        return None
    layout = _in_spans(np.array([floors[middle], centre]), valleys)
    return valleys if (abs(layout - _LAYOUT) < _LAYOUT_SLACK).all() else None


def palm_square(picture: Array, valleys: Array) -> Array:
    """SIDE x SIDE pixels of the palm, with the fingers pointing up."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, square_to_picture(valleys), (SIDE, SIDE), flags=flags)


def square_to_picture(valleys: Array) -> Array:
    """The affine map from the pixels of `palm_square` to the picture's."""
    across = valleys[1] - valleys[0]
    down = _towards_wrist(across)
    corner = valleys.mean(axis=0) + _CENTRE_OFFSET * down - _SQUARE_SIDE / 2 * (across + down)
    step = _SQUARE_SIDE / SIDE
    return np.column_stack([across * step, down * step, corner])


def _is_skin_on_dark(grey: Array, mask: Array) -> bool:
    inner = cv2.erode(mask, np.ones((_RIM_PIXELS, _RIM_PIXELS), np.uint8)) > 0
    frame = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if frame.mean() > _MAX_ON_FRAME or not inner.any():
        return False
    on_dark = grey[mask == 0].mean() < _MAX_BACKGROUND * grey[inner].mean()
    return bool(on_dark and np.percentile(slopes(grey)[inner], 97) < _MAX_INNER_EDGES)


def _has_palm_and_fingers(mask: Array, valleys: Array) -> bool:
    across, down = _in_spans(np.argwhere(mask)[:, ::-1], valleys).T
    beyond_valleys = across[down < -_MIN_FINGER]
    fingers, _ = np.histogram(beyond_valleys, _FINGER_LANES)
    return bool(fingers.all() and palm_square(mask, valleys).mean() > _MIN_ON_HAND)


def _in_spans(points: Array, valleys: Array) -> Array:
    """Measured from midway between the valleys: across, and towards the wrist."""
    across = valleys[1] - valleys[0]
    axes = np.column_stack([across, _towards_wrist(across)]) / (across @ across)
    placed: Array = (points - valleys.mean(axis=0)) @ axes
    return placed


def _gaps(mask: Array, centre: Array, radius: float) -> list[Array]:
    """The stretches of the outline around each sharp turn towards the palm's centre, in order."""
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len).reshape(-1, 2)
    hull = cv2.convexHull(outline)
    distance = np.linalg.norm(outline - centre, axis=1)
    half = int(_GAP_LENGTH * radius / 2)
    around = np.arange(-half, half + 1)
    nearest = np.flatnonzero(distance == minimum_filter1d(distance, len(around), mode="wrap"))
    gaps = []
    for index in nearest[np.diff(nearest, prepend=nearest[-1] - len(outline)) > half]:
        stretch = (index + around) % len(outline)
        depth = cv2.pointPolygonTest(hull, outline[index].tolist(), measureDist=True)
        walls = distance[stretch[[0, -1]]].mean() - distance[index]
        if depth > _MIN_GAP_DEPTH * radius and walls > _MIN_GAP_WALLS * radius:
            gaps.append(outline[stretch].astype(np.float64))
    return gaps


def _floor(gap: Array, across: Array) -> Array:
    depth = gap @ _towards_wrist(across)
    floor: Array = gap[depth >= depth.max() - _VALLEY_FLOOR * (across @ across)].mean(axis=0)
    return floor


def _towards_wrist(across: Array) -> Array:
    return np.array([-across[1], across[0]])
