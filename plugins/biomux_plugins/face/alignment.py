"""Brings a face onto the five-point template that the embedders were trained on."""

import cv2
import numpy as np

from biomux.sdk import Array

SIDE = 112
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


def similarity_transform(landmarks: Array, target: Array = TEMPLATE) -> Array:
    """The least-squares rotation, scale and shift, as a 2 x 3 matrix."""
    source, goal = landmarks @ [1, 1j], target @ [1, 1j]
    spread = source - source.mean()
    turn = np.vdot(spread, goal - goal.mean()) / np.vdot(spread, spread)
    shift = goal.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warped(rgb: Array, transform: Array, side: int) -> Array:
    """A large face is warped at a multiple of the size and averaged down, so that it doesn't alias."""
    factor = int(np.clip(round(1 / np.hypot(*transform[0, :2]) - 0.2), 1, 8))
    enlarged = transform * factor
    enlarged[:, 2] += (factor - 1) / 2
    large = cv2.warpAffine(rgb, enlarged, (side * factor, side * factor))
    return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
