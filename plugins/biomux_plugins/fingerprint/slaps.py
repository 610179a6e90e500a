"""Splits a slap into its fingers and names them. Lengths are in millimetres."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from biomux.sdk import Image, Unusable
from biomux_plugins.fingerprint.extraction import screening
from biomux_plugins.fingerprint.extraction.resolution import (
    STANDARD_DPI,
    TYPICAL_PERIOD,
    known_dpi,
    ridge_period,
)
from biomux_plugins.fingerprint.fingertips import UP, Patch, finger_direction, fingertips, skin_patches

RIGHT, LEFT, THUMBS = "right-slap", "left-slap", "two-thumbs"
FINGERS = {
    RIGHT: ("right-index", "right-middle", "right-ring", "right-little"),
    LEFT: ("left-little", "left-ring", "left-middle", "left-index"),
    THUMBS: ("left-thumb", "right-thumb"),
}
"""By slap, its fingers from left to right."""

_MM_AN_INCH = 25.4
_LONGEST_SINGLE = 36.0
"""No smaller picture has room for two whole fingers."""
_LONGEST_PICTURE = 300.0
_LEAST_FINGER_AREA, _LEAST_SPACING = 100.0, 14.0
_LEAST_SHARE = 0.35
"""Of the largest patch's area, for another to count as a finger."""
_WIDEST, _MOST_WIDENING = 36.0, 1.5
"""Of a fingertip, and as a multiple of the hand's median. A wider one is two."""
_MOST_TILT, _UPRIGHT_ENOUGH = np.radians(55), np.radians(15)
_CLEAR_ARCH, _LEAST_ARCH = 6.0, -4.0
_SURE_HAND, _LIKELY_HAND = 8.0, 6.0
_MARGIN = 1.5


def fingers_of(image: Image, position: str, missing: Collection[str] = ()) -> dict[str, Image] | None:
    """Each finger by its position, or None for a single print. `missing` names fingers known to be absent."""
    if position not in FINGERS and _longest_side(image, image.dpi or STANDARD_DPI) < _LONGEST_SINGLE:
        return None
    dpi = _dpi(image)
    patches = skin_patches(image.grey, dpi / _MM_AN_INCH) if dpi else []
    if position not in FINGERS and not (_are_several(patches) and screening.has_one_hue(image)):
        return None
    if not (dpi and patches):
        raise screening.no_ridges(image)

    up = _thumbs_direction(patches) if position == THUMBS else _hand_direction(patches)
    tips = fingertips(patches, up)
    slap = position if position in FINGERS else _evident_slap(tips, up, position)
    names = [name for name in FINGERS[slap] if name not in missing]
    _require_fingers(tips, up, slap, len(names))
    return {name: _cut_out(image, tip, up, dpi / _MM_AN_INCH) for name, tip in zip(names, tips, strict=True)}


def _longest_side(image: Image, dpi: float) -> float:
    return float(max(image.pixels.shape[:2]) / dpi * _MM_AN_INCH)


def _dpi(image: Image) -> float | None:
    """None if the picture has no ridges, or is too large for a hand."""
    dpi = image.dpi
    if not dpi and (period := ridge_period(image.grey, None)):
        dpi = known_dpi(image, period) or STANDARD_DPI * period / TYPICAL_PERIOD
    return dpi if dpi and _longest_side(image, dpi) < _LONGEST_PICTURE else None


def _are_several(patches: list[Patch]) -> bool:
    """Whether whole fingers lie side by side, unlike one finger's joints or a rolled print's pieces."""
    least = max([_LEAST_FINGER_AREA, *(_LEAST_SHARE * each.area for each in patches)])
    large = [each for each in patches if each.area > least]
    if len(large) < 2:
        return False
    up = finger_direction(large)
    tips = fingertips(large, up)
    spacing = ((tips[-1].centre - tips[0].centre) / up).imag
    arched = any(all(tip.arching(end) > 0 for tip in tips) for end in (up, -up))
    return len(tips) > 2 or (spacing > _LEAST_SPACING and arched)


def _tilt(up: complex) -> float:
    return abs(float(np.angle(up / UP)))


def _thumbs_direction(patches: list[Patch]) -> complex:
    up = finger_direction(patches)
    return up if _tilt(up) < _MOST_TILT else UP


def _hand_direction(patches: list[Patch]) -> complex:
    """Towards the picture's top, unless both the hand's outline and its ridges say otherwise."""
    axis = finger_direction(patches)
    readings = {up: fingertips(patches, up) for up in (axis, -axis)}
    up = max(readings, key=lambda up: np.mean([tip.arching(up) for tip in readings[up]]))
    return up if _is_clearly_a_hand(readings[up], up) else axis


def _is_clearly_a_hand(tips: list[Patch], up: complex) -> bool:
    return len(tips) == len(FINGERS[RIGHT]) and _arch(tips, up) > _CLEAR_ARCH


def _arch(tips: list[Patch], up: complex) -> float:
    """How far the middle two of four fingers reach beyond the outer two."""
    first, second, third, last = (tip.height(up) for tip in tips)
    return (second + third - first - last) / 2


def _rightness(tips: list[Patch], up: complex) -> float:
    """Positive for a right hand, whose last finger is shorter and thinner than its first."""
    first, last = tips[0], tips[-1]
    return float(first.height(up) - last.height(up) + np.sqrt(first.area) - np.sqrt(last.area))


def _evident_slap(tips: list[Patch], up: complex, position: str) -> str:
    if not position and _is_clearly_a_hand(tips, up) and abs(_rightness(tips, up)) > _SURE_HAND:
        return RIGHT if _rightness(tips, up) > 0 else LEFT
    raise Unusable(
        "SLAP",
        f"The picture shows several fingers. Send it with the position {RIGHT}, {LEFT} or {THUMBS}, "
        "or send each finger alone.",
    )


def _require_fingers(tips: list[Patch], up: complex, slap: str, expected: int) -> None:
    if len(tips) != expected:
        raise Unusable(
            "SLAP_FINGERS",
            f"The picture shows {len(tips)} separate finger{'s' * (len(tips) != 1)}, where {slap} needs {expected}. "
            "Press them all flat and a little apart, or send each finger alone.",
        )
    widths = [tip.width(up) for tip in tips]
    if max(widths) > min(_WIDEST, _MOST_WIDENING * float(np.median(widths))):
        raise Unusable("SLAP_FINGERS", "The fingers run into one another. Hold them a little apart.")
    whole_hand = len(tips) == len(FINGERS[RIGHT])
    if whole_hand:
        upright = _arch(tips, up) > (_LEAST_ARCH if _tilt(up) < _MOST_TILT else _CLEAR_ARCH)
    else:
        upright = _tilt(up) < _MOST_TILT
    if not upright:
        raise Unusable(
            "SLAP_FINGERS", "The fingers can't be told apart. Place them with their tips at the top."
        )
    if whole_hand and _rightness(tips, up) * (1 if slap == RIGHT else -1) < -_LIKELY_HAND:
        asked, shown = ("right", "left") if slap == RIGHT else ("left", "right")
        raise Unusable("WRONG_HAND", f"The picture has the shape of a {shown} hand. Place the {asked} hand.")


def _cut_out(image: Image, tip: Patch, up: complex, pixels_a_mm: float) -> Image:
    """The fingertip on a plain ground, which hides its neighbours."""
    turn = up / UP if _tilt(up) > _UPRIGHT_ENOUGH else 1 + 0j  # turning blurs a little
    places, margin = tip.places * pixels_a_mm / turn, _MARGIN * pixels_a_mm
    corner = complex(round(places.real.min() - 2 * margin), round(places.imag.min() - 2 * margin))
    outline = cv2.convexHull(
        np.column_stack([(places - corner).real, (places - corner).imag]).astype(np.int32)
    )
    width, height = (int(side + 2 * margin) for side in outline.max(axis=(0, 1)))
    start = corner * turn
    to_slap = np.array([[turn.real, -turn.imag, start.real], [turn.imag, turn.real, start.imag]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    ground = float(np.median(image.grey[::8, ::8]))
    pixels = cv2.warpAffine(image.grey, to_slap, (width, height), flags=flags, borderValue=(ground,))

    outside = cv2.fillConvexPoly(np.ones_like(pixels), outline, (0,))
    kept = (1.5 - cv2.distanceTransform(outside, cv2.DIST_L2, 3) / margin).clip(0, 1)
    return replace(image, pixels=np.rint(ground + kept * (pixels - ground)).astype(np.uint8), region=None)
