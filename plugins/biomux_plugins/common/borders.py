"""Takes away the plain border that turning or padding leaves around a crop."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from biomux.sdk import Array
from biomux_plugins.common.skin import blur, resized

_BORDER_GREYS = ((0, 12), (247, 255))  # with room for JPEG's ringing
_FILL_TOLERANCE = 2  # greys; skin has the other greys too, so a border of those must be flat
_MIN_FILLED_RING = 0.2
_WORKING_SIDE = 400
_MIN_BORDER = 0.003  # of the picture
_MIN_CONTENT = 0.15
_MIN_FILL = 0.8  # of the rectangle around the content; a square turned by 45 degrees in its frame has 0.83
_MIN_STEP = 8  # greys; skin that fades into shadow or glare has no border
_TURNED_AREA = 0.93
_FRINGE = np.ones((5, 5), np.uint8)


def without_border(grey: Array, aspect: float) -> tuple[Array, Array] | None:
    """The crop, upright and at its own size, and 1 where it is known. None if the picture has no border.

    `aspect` is a whole crop's longer side over its shorter. What is missing is filled in smoothly.
    """
    if (scale := _WORKING_SIDE / max(grey.shape)) < 1:
        grey = resized(grey, (round(grey.shape[1] * scale), round(grey.shape[0] * scale)))
    outlines = (_outline(grey, *greys) for greys in (*_BORDER_GREYS, *_fill_greys(grey)))
    outline = next((found for found in outlines if found is not None), None)
    if outline is None:
        return None
    known = cv2.erode(_filled(outline, grey), _FRINGE, borderValue=(0,))
    nearest = distance_transform_edt(1 - known, return_distances=False, return_indices=True)
    filled = np.where(known, grey, blur(grey[tuple(nearest)], 2))
    move, size = _framing(outline, aspect)
    return (
        cv2.warpAffine(filled, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(known, move, size, flags=cv2.INTER_NEAREST),
    )


def _fill_greys(grey: Array) -> list[tuple[int, int]]:
    """Around the grey that much of the picture's outermost ring has exactly, if there is one."""
    counts = np.bincount(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    fills = np.flatnonzero(counts > _MIN_FILLED_RING * counts.sum()).tolist()
    return [(fill - _FILL_TOLERANCE, fill + _FILL_TOLERANCE) for fill in fills]


def _outline(grey: Array, darkest: int, brightest: int) -> Array | None:
    """The convex outline of what a border of these greys surrounds."""
    content: Array = ((grey < darkest) | (grey > brightest)).view(np.uint8)
    if content.mean() > 1 - _MIN_BORDER:
        return None
    content = cv2.morphologyEx(content, cv2.MORPH_OPEN, _FRINGE)
    if content.mean() < _MIN_CONTENT:
        return None
    outline = cv2.convexHull(cv2.findNonZero(content))
    inside = _filled(outline, grey)
    boxy = cv2.contourArea(outline) > _MIN_FILL * np.prod(cv2.minAreaRect(outline)[1])
    if inside.mean() > 1 - _MIN_BORDER or not boxy:
        return None
    rim = grey[inside > cv2.erode(inside, _FRINGE)].astype(int)
    return outline if np.median(abs(rim - rim.clip(darkest, brightest))) > _MIN_STEP else None


def _filled(outline: Array, like: Array) -> Array:
    return cv2.fillConvexPoly(np.zeros(like.shape, np.uint8), outline, 1)


def _framing(outline: Array, aspect: float) -> tuple[Array, tuple[int, int]]:
    """The move from the picture to the crop, and the crop's width and height."""
    centre, (width, height), degrees = cv2.minAreaRect(outline)
    quarters = round(degrees / 90)
    degrees -= 90 * quarters
    width, height = (height + 1, width + 1) if quarters % 2 else (width + 1, height + 1)
    left, top, across, down = cv2.boundingRect(outline)
    if width * height > _TURNED_AREA * across * down:  # its own corners were cut off, so its turn is unknown
        centre, width, height, degrees = (left + (across - 1) / 2, top + (down - 1) / 2), across, down, 0
    shape = np.array([aspect, 1] if width >= height else [1, aspect])
    size = (shape * max(width / shape[0], height / shape[1])).round()
    move: Array = cv2.getRotationMatrix2D(centre, degrees, 1)
    move[:, 2] += (size - 1) / 2 - centre
    return move, (int(size[0]), int(size[1]))
