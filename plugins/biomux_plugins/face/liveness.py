"""Tells a live face from a print or a screen with MiniFASNet, where the picture allows it."""

import math

import cv2
import numpy as np

from biomux.sdk import Array, Audio, Box, Image, LivenessCheck, Models, Region, Unusable
from biomux_plugins.face.networks import LIVENESS

NEEDS_COLOUR = (
    "LIVENESS_NEEDS_COLOUR",
    "The liveness check needs a colour picture. Use a colour camera, in white light.",
)
NEEDS_SURROUNDINGS = (
    "LIVENESS_NEEDS_SURROUNDINGS",
    "The liveness check needs to see the surroundings of the face. "
    "Move back from the camera, or send the picture uncropped and without borders.",
)

SIDE = 80
LIVE_CLASS = 1
CONTEXT = 2.7
"""The network was trained on the face's box scaled this much, which shows a print's edges."""
CLOSE_CONTEXT = 2.0
"""Leaves out the frames, signs and hands that mislead it, and still shows most of a print."""
CLOSE_WEIGHT = 2 / 3
DOUBTFUL_ODDS = (-10.0, 3.0)
WHITE_BALANCE = 0.4
"""How much of the remaining colour cast the closer look takes off."""
MOST_CAST = (0.25, 0.04)
"""The logs of red over blue, and of both over green. Under a stronger cast, prints look live."""

# With less context than this, prints and live faces drift together, so a verdict needs ever stronger odds.
FULL_CONTEXT = 1.8
DOUBT_PER_CONTEXT = 12.0
LEAST_CONTEXT = 1.3
PADDED_DOUBT = 4.0
"""A black border looks like a print's edge, so the view inside it must show the print this clearly."""
BLACK = 12

LEAST_COLOUR = (1.2, 2.0)
"""In a dim picture and in a bright one. With less, live faces fail and tinted prints pass."""
DIM_AND_BRIGHT = (60, 100)


class FaceLiveness(LivenessCheck):
    trait = "face"

    def __init__(self, models: Models) -> None:
        self._network = models.get(LIVENESS.name)

    def check(self, capture: Image | Audio) -> float:
        assert isinstance(capture, Image) and capture.region
        box, turns = capture.region.box, _quarter_turns(capture.region)
        wide = _square_around(box, CONTEXT, Box(0, 0, *capture.rgb.shape[1::-1]))
        view = _view(capture.rgb, wide)
        unpadded = _unpadded(view, wide)
        if not _has_colour(view if unpadded == wide else _view(capture.rgb, unpadded)):
            raise Unusable(*NEEDS_COLOUR)

        odds = close_odds = self._odds(np.rot90(_with_little_cast(view), turns))
        if odds < DOUBTFUL_ODDS[1] and (odds > DOUBTFUL_ODDS[0] or unpadded != wide):
            close_view = _view(capture.rgb, _square_around(box, CLOSE_CONTEXT, unpadded))
            # Mirrored, so that the two looks share fewer of their errors.
            close_odds = self._odds(np.rot90(_balanced(_with_little_cast(close_view)), turns)[:, ::-1])
            odds += CLOSE_WEIGHT * (close_odds - odds)

        context = min(unpadded.width, unpadded.height) / np.sqrt(box.width * box.height)
        doubt = DOUBT_PER_CONTEXT * max(FULL_CONTEXT - context, 0)
        live = odds > doubt and context >= LEAST_CONTEXT
        spoof = odds <= -doubt and (unpadded == wide or close_odds <= -max(doubt, PADDED_DOUBT))
        if not (live or spoof):
            raise Unusable(*NEEDS_SURROUNDINGS)
        return odds

    def _odds(self, view: Array) -> float:
        logits = self._network(np.ascontiguousarray(view)[None])[0][0]
        return float(logits[LIVE_CLASS] - np.logaddexp.reduce(np.delete(logits, LIVE_CLASS)))


def _quarter_turns(region: Region) -> int:
    """Anticlockwise, to bring the mouth below the eyes."""
    if len(region.landmarks) != 5:  # another plugin's extractor
        return 0
    across, down = region.landmarks[3:].mean(axis=0) - region.landmarks[:2].mean(axis=0)
    return round(math.atan2(-across, down) / (math.pi / 2))


def _square_around(face: Box, context: float, within: Box) -> Box:
    """Shrunk and moved as needed to stay within."""
    side = int(max(min(context * np.sqrt(face.width * face.height), within.width, within.height), 1))
    left = min(max(face.x + (face.width - side) / 2, within.x), within.x + within.width - side)
    top = min(max(face.y + (face.height - side) / 2, within.y), within.y + within.height - side)
    return Box(int(left), int(top), side, side)


def _view(rgb: Array, part: Box) -> Array:
    left, top, width, height = map(int, part)
    # Plain bilinear, as in training: smoothing would hide the texture that gives a copy away.
    return cv2.resize(rgb[top : top + height, left : left + width], (SIDE, SIDE))


def _with_little_cast(view: Array) -> Array:
    red, green, blue = np.log(np.maximum(cv2.mean(view)[:3], 1))
    cast = np.array([red - blue, (red + blue) / 2 - green])
    warm, pink = cast - np.clip(cast, np.negative(MOST_CAST), MOST_CAST)
    return cv2.transform(view, np.diag(np.exp([-warm / 2 - pink / 3, 2 * pink / 3, warm / 2 - pink / 3])))


def _balanced(view: Array) -> Array:
    means = np.maximum(cv2.mean(view)[:3], 1)
    return cv2.transform(view, np.diag((means.mean() / means) ** WHITE_BALANCE))


def _unpadded(view: Array, square: Box) -> Box:
    """The part of the square that lies inside any black borders."""
    lit = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) > BLACK
    columns, rows = lit.sum(axis=0), lit.sum(axis=1)
    left, right, top, bottom = (
        int(_border(lines) * square.width / SIDE) for lines in (columns, columns[::-1], rows, rows[::-1])
    )
    return Box(square.x + left, square.y + top, square.width - left - right, square.height - top - bottom)


def _border(lit_pixels: Array) -> int:
    """How many lines are black before a straight edge. A dark room ends in an outline instead."""
    black = int(np.argmax(lit_pixels > SIDE // 20))
    straight = lit_pixels[black : black + 3].max() >= lit_pixels.max() / 2
    return black if straight and black < SIDE // 2 else 0


def _has_colour(view: Array) -> bool:
    """Counts only the colour that brightness does not predict. Grey has none, however it is tinted."""
    pixels = cv2.cvtColor(view, cv2.COLOR_RGB2YCrCb).reshape(-1, 3)
    shades: Array = pixels[:, 0] // 4
    counts = np.maximum(np.bincount(shades), 1)
    unexplained = [chroma - (np.bincount(shades, chroma) / counts)[shades] for chroma in pixels.T[1:]]
    # Averaged over patches, so that a sensor's noise and JPEG's fringes don't pass for colour.
    patches = cv2.resize(
        np.dstack(unexplained).reshape(SIDE, SIDE, 2), (10, 10), interpolation=cv2.INTER_AREA
    )
    return bool(
        np.sqrt(2 * np.mean(patches**2)) >= np.interp(pixels[:, 0].mean(), DIM_AND_BRIGHT, LEAST_COLOUR)
    )
