"""Refuses what can't be used, and rates and advises on the rest."""

import numpy as np

from biomux.sdk import Array, Hint, Image, Unusable
from biomux_plugins.iris.measures import Measures

SMALLEST_DIAMETER = 80
GOOD_DIAMETER = 120
LONGEST_ASPECT = 5
COLOUR_SPREAD = 14
"""Grey levels between a pixel's channels that no codec gives to a grey picture."""
COLOURED_SHARE = 0.03
FLATTEST_RANGE = 12
LEAST_LIKENESS = 0.5
LEAST_AREA, GOOD_AREA = 0.2, 0.55
LEAST_SHARPNESS, GOOD_SHARPNESS = 0.16, 0.4
LEAST_TEXTURE = 0.006
WIDEST_GOOD_PUPIL = 0.62

NO_EYE = ("WRONG_TRAIT", "No open eye was found. Look straight into the iris camera and hold still.")
_TOO_SMALL = ("TOO_SMALL", "The eye is too small in the picture. Move closer.")
_OCCLUDED = ("OCCLUDED", "Too much of the iris is hidden. Open the eye wide.")
_BLURRED = ("BLURRED", "The iris is out of focus. Hold still at the marked distance.")
_DILATED = ("PUPIL_DILATED", "The pupil is very wide. Turn up the lights.")


def check_picture(capture: Image) -> None:
    """Refuses what needs no search."""
    shorter, longer = sorted(capture.pixels.shape[:2])
    if shorter < SMALLEST_DIAMETER:
        raise Unusable(*_TOO_SMALL)
    if longer > LONGEST_ASPECT * shorter:
        raise Unusable(*NO_EYE)
    stride = 1 + shorter // 100
    pixels = capture.pixels[::stride, ::stride]
    if _is_coloured(pixels):
        raise Unusable("VISIBLE_LIGHT", "This is a visible-light photo. Use a near-infrared iris camera.")
    if np.ptp(pixels) < FLATTEST_RANGE:
        raise Unusable("BLANK", "The picture is blank. Check the iris camera and its light.")


def check_eye(measures: Measures) -> None:
    small = measures.iris_diameter < SMALLEST_DIAMETER
    blurred = measures.sharpness < LEAST_SHARPNESS and not small
    if eye_likeness(measures) * (1 if blurred else crispness(measures)) < LEAST_LIKENESS:
        raise Unusable(*NO_EYE)
    if small:
        raise Unusable(*_TOO_SMALL)
    if measures.usable_area < LEAST_AREA:
        raise Unusable(*_OCCLUDED)
    if blurred or measures.texture_contrast < LEAST_TEXTURE:
        raise Unusable(*_BLURRED)


def eye_likeness(measures: Measures) -> float:
    """1 for a round pupil in a faintly textured ring with a rim. One odd sign is borne, not several."""
    return (
        ramp(measures.pupil_contrast, 0.06, 0.22)
        * ramp(measures.pupil_in_frame, 0.75, 0.95)
        * ramp(measures.pupil_warp, 0.18, 0.08)
        * ramp(measures.limbus_contrast, 0.0, 0.04)
        * ramp(measures.texture_contrast, 0.2, 0.12)
        * ramp(measures.texture_contrast / max(measures.pupil_contrast, 0.01), 0.4, 0.15)
        * ramp(measures.dilation, 0.14, 0.19)
        * ramp(measures.dilation, 0.8, 0.7)
    )


def crispness(measures: Measures) -> float:
    """1 for the abrupt pupil edge and fine texture that an eye in focus has, and a round shadow lacks."""
    coarseness = measures.texture_contrast / measures.sharpness
    return ramp(measures.pupil_edge, 0.28, 0.52) * ramp(coarseness, 0.35, 0.22)


def quality_of(measures: Measures) -> float:
    return (
        ramp(measures.usable_area, 0.1, 1.0)
        * ramp(measures.sharpness, 0.05, 0.65)
        * ramp(measures.iris_diameter, 0, GOOD_DIAMETER)
        * ramp(measures.dilation, 1.0, 0.45)
    )


def hints_for(measures: Measures) -> tuple[Hint, ...]:
    faults = {
        _TOO_SMALL: measures.iris_diameter < GOOD_DIAMETER,
        _OCCLUDED: measures.usable_area < GOOD_AREA,
        _BLURRED: measures.sharpness < GOOD_SHARPNESS,
        _DILATED: measures.dilation > WIDEST_GOOD_PUPIL,
    }
    return tuple(Hint(*advice) for advice, present in faults.items() if present)


def _is_coloured(pixels: Array) -> bool:
    return pixels.ndim == 3 and bool(np.mean(np.ptp(pixels, axis=2) > COLOUR_SPREAD) > COLOURED_SHARE)


def ramp(value: float, zero_at: float, one_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)
