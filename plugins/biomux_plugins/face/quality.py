"""Rates an aligned face, and says how to take a better picture."""

from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, Hint, Unusable


class Check(NamedTuple):
    hint: Hint
    measure: str
    unusable: float
    poor: float
    good: float
    """The measure's values at which a face is refused, gets the hint, and counts in full."""


# Past the refusal limits, strangers who share the fault begin to match one another.
CHECKS = (
    Check(Hint("TOO_SMALL", "Come closer to the camera."), "eye_distance", 10, 18, 36),
    Check(Hint("TOO_DARK", "Move into better light."), "brightness", 20, 45, 100),
    Check(Hint("TOO_BRIGHT", "Move out of the glare."), "headroom", 8, 25, 50),
    Check(Hint("BLURRED", "Hold still, and check the focus."), "sharpness", 0.4, 0.5, 0.75),
    Check(Hint("TURNED", "Look straight at the camera."), "frontality", 0.3, 0.68, 0.92),
)


def measure(aligned: Array, landmarks: Array, eye_distance: float) -> dict[str, float]:
    """`landmarks` are in the aligned picture; `eye_distance` is in the pixels of the capture."""
    inner = cv2.cvtColor(aligned[32:104, 24:88], cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(inner, (0, 0), sigma) for sigma in (1, 2, 4))
    nose_offset = abs(landmarks[2, 0] - landmarks[[0, 1, 3, 4], 0].mean())
    brightness = cv2.mean(inner)[0]
    return {
        "eye_distance": eye_distance,
        "brightness": brightness,
        "headroom": 255 - brightness,
        # A ratio of two bands, so that contrast doesn't pass for focus.
        "sharpness": cv2.norm(fine, middle) / max(cv2.norm(middle, coarse), 1e-6),
        "frontality": float(1 - nose_offset / 35),
    }


def rate(measures: dict[str, float]) -> tuple[float, tuple[Hint, ...]]:
    """The quality, and the hints."""
    for check in CHECKS:
        if measures[check.measure] < check.unusable:
            raise Unusable(*check.hint)
    marks = [min(1, (measures[c.measure] - c.unusable) / (c.good - c.unusable)) for c in CHECKS]
    return float(np.sqrt(np.prod(marks))), tuple(c.hint for c in CHECKS if measures[c.measure] < c.poor)
