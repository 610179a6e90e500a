"""Brings a face onto the five-point template that the embedders were trained on."""

import math

import cv2
import numpy as np

from biomux.sdk import Array

SIDE = 112
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


def similarity_transform(landmarks: Array, target: Array = TEMPLATE) -> Array:
    """The least-squares rotation, scale and shift, as a 2 x 3 matrix."""
    source, goal = ([complex(*point) for point in points.tolist()] for points in (landmarks, target))
    centre = sum(source) / len(source)
    spread = [point - centre for point in source]
    turn = sum(s.conjugate() * g for s, g in zip(spread, goal, strict=True)) / sum(
        abs(s) ** 2 for s in spread
    )
    shift = sum(goal) / len(goal) - turn * centre
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warped(rgb: Array, transform: Array, side: int) -> Array:
    """A large face is warped at a multiple of the size and averaged down, so that it doesn't alias."""
    factor = min(round(1 / math.hypot(*transform[0, :2]) - 0.2), 8)
    if factor <= 1:
        return cv2.warpAffine(rgb, transform, (side, side))
    enlarged = transform * factor
    enlarged[:, 2] += (factor - 1) / 2
    large = cv2.warpAffine(rgb, enlarged, (side * factor, side * factor))
    return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
