"""Draws made-up skin for the synthetic captures of the line traits."""

import cv2
import numpy as np

from biomux.sdk import Array, Image
from biomux_plugins.common.skin import blur

_MARGIN = 16


def lined_skin(
    size: tuple[int, int], person: list[int], take: int, *, heading: float, spread: float, width: float
) -> Array:
    """Brightness around 1, crossed by one person's dark curves, moved a little for each take.

    The curves run within about `spread` radians of `heading`, and are blurred by `width` pixels.
    """
    random = np.random.default_rng(person)
    canvas = np.array(size) + 2 * _MARGIN
    ink = np.zeros(canvas[::-1], np.float32)
    for _ in range(ink.size // 250):
        angles = random.normal(heading, spread) + np.cumsum(random.normal(0, 0.15, 8))
        curve = random.uniform(0, canvas) + np.cumsum(
            6 * np.column_stack([np.cos(angles), np.sin(angles)]), 0
        )
        cv2.polylines(ink, [(curve - (curve[4] - curve[0])).astype(np.int32)], False, random.uniform(0.3, 1))
    lines = blur(ink, width)
    pose = np.random.default_rng([*person, take])
    move: Array = cv2.getRotationMatrix2D((canvas / 2).tolist(), pose.uniform(-2, 2), 1)
    move[:, 2] += pose.uniform(-4, 4, 2) - _MARGIN
    skin: Array = 1 - 0.03 * cv2.warpAffine((lines - lines.mean()) / lines.std(), move, size)
    return skin


def photographed(light: Array, person: int, take: int) -> Image:
    """Grey levels with a sensor's noise."""
    noise = np.random.default_rng([person, take]).normal(0, 1, light.shape)
    return Image(np.clip(light + noise, 0, 255).astype(np.uint8))
