"""Refuses what is not a readable fingerprint, each check by name."""

import cv2
import numpy as np

from biomux.sdk import Array, Image, Unusable
from biomux_plugins.fingerprint.extraction.contact import Touch
from biomux_plugins.fingerprint.extraction.ridges import BLOCK, PERIOD, blocks, blur

_BLANK_SPREAD = 2.0
_THUMBNAIL_SIDE = 64
_MOST_SECOND_HUE = 9.0
# In ridge periods, and their squares. A fingertip is about 40 long, with an area of 1,000.
_LONGEST_PRINT = 180
_LEAST_AREA = 100
_LEAST_RIDGED_AREA = 30
_CLEAR_REPETITION = 0.5
_LEAST_REPETITION = 0.14
_LEAST_FINENESS = 1.5
_LEAST_DEPTH = 5.5
"""In grey levels. Live scans have 30 to 60, most inked cards 10 to 35, and the lightest 6."""
_RESIDUE_DARKNESS = 0.18
"""As a share of the room. Live scans have 0.45 and more, and inked cards whose ridges are whole 0.19 and more."""
_BROKEN_TO_WHOLE = (0.65, 0.8)
_GREY_TO_PLAIN_PLATEN = (128, 200)
"""Of the room. A picture whose ground is mid-grey lacks contrast, however hard the finger presses."""
_MOST_CROSSED = 0.036
"""Live scans stay under 0.025, and inked cards under 0.032."""
_MOST_STRAIGHTNESS = 0.945
_CLOTH_AREAS, _CLOTH_STRAIGHTNESS = (600, 1400), 0.8
"""The larger a print, the more its ridges must turn. Whole plain arches stay below this straightness."""
_LEAST_MINUTIAE = 7
_LEAST_SELF_SIMILARITY = 7.0


def no_ridges(image: Image) -> Unusable:
    if cv2.meanStdDev(image.grey)[1].item() < _BLANK_SPREAD:
        return Unusable("BLANK", "The picture is blank. Place a finger on the sensor.")
    stated = f" at {image.dpi:g} dpi" if image.dpi else ""
    return Unusable(
        "WRONG_TRAIT", f"No fingerprint shows{stated}. Hold a clean, dry finger still on the sensor."
    )


def has_one_hue(image: Image) -> bool:
    """A scan's colours lie on a line from ink to paper. Those of a photo of a striped shirt don't."""
    if image.pixels.ndim == 2:
        return True
    step = max(min(image.pixels.shape[:2]) // _THUMBNAIL_SIDE, 1)
    colours = image.pixels[::step, ::step].reshape(-1, 3)
    return bool(np.linalg.eigvalsh(np.cov(colours.T, bias=True))[1] < _MOST_SECOND_HUE**2)


def is_finger_sized(outline: Array) -> bool:
    longest = max(cv2.boundingRect(outline.astype(np.uint8))[2:]) * BLOCK / PERIOD
    return _area(outline) > _LEAST_AREA and longest < _LONGEST_PRINT


def is_ridged(repeats: Array, contrast: Array) -> bool:
    """Whether the strong lines come many abreast, unlike the edges, creases and veins of other pictures."""
    typical = np.average(repeats, weights=contrast + 1e-9)
    return bool(typical > _LEAST_REPETITION) and _area(repeats > _CLEAR_REPETITION) > _LEAST_RIDGED_AREA


def is_fine_grained(grey: Array, outline: Array) -> bool:
    """Whether the ridges outweigh coarser shading. In a photo or a blur, coarse shapes are the stronger."""
    values = grey.astype(np.float32)
    sharp, soft, shading = (blur(values, sigma * PERIOD) for sigma in (0.11, 0.36, 0.86))
    fine, coarse = (blur(blocks(band * band), 2.0) for band in (sharp - soft, soft - shading))
    return bool(np.median((fine / (coarse + 1e-3))[outline]) > _LEAST_FINENESS)


def require_finger(ridge_depth: float) -> None:
    """The grease that the last finger left holds its whole pattern, only fainter."""
    if ridge_depth < _LEAST_DEPTH:
        raise _no_finger()


def require_pressure(touch: Touch) -> None:
    """A dry finger is faint because it touches poorly, so its ridges break up. A residue's stay whole."""
    whole = np.interp(touch.clarity, _BROKEN_TO_WHOLE, (0, 1))
    plain = np.interp(touch.room, _GREY_TO_PLAIN_PLATEN, (0, 1))
    if touch.darkness < whole * plain * _RESIDUE_DARKNESS * touch.room:
        raise _no_finger()


def require_one_print(crossed_share: float) -> None:
    if crossed_share > _MOST_CROSSED:
        raise Unusable("OVERLAID", "Another print shows through this one. Wipe the sensor and try again.")


def require_curves(flow: Array, repeats: Array) -> None:
    """A finger that slides leaves only the ridges that run its way, and cloth's stripes never turn far."""
    mean_flow = np.average(flow / (np.abs(flow) + 1e-9), weights=repeats.clip(0) ** 2 + 1e-9)
    ridged_area = _area(repeats > _CLEAR_REPETITION)
    if abs(mean_flow) > np.interp(ridged_area, _CLOTH_AREAS, (_MOST_STRAIGHTNESS, _CLOTH_STRAIGHTNESS)):
        raise Unusable("SMEARED", "The lines all run one way. Hold a bare finger still on the sensor.")


def require_minutiae(count: int) -> None:
    if count < _LEAST_MINUTIAE:
        raise _too_few_minutiae()


def require_self_match(similarity: float) -> None:
    """A print that would hardly match its own copy can never be recognised."""
    if similarity < _LEAST_SELF_SIMILARITY:
        raise _too_few_minutiae()


def _no_finger() -> Unusable:
    return Unusable(
        "NO_FINGER", "No finger is on the sensor, only a faint trace. Wipe it, then press a finger firmly."
    )


def _too_few_minutiae() -> Unusable:
    return Unusable("TOO_FEW_MINUTIAE", "Too little of the print is clear. Press the whole fingertip flat.")


def _area(chosen_blocks: Array) -> float:
    return float(chosen_blocks.sum() * (BLOCK / PERIOD) ** 2)
