"""Made-up identity cards with real portraits, and selfies that show them."""

import cv2
import numpy as np

from benchmarks.selfies.faces import Face
from biomux.sdk import Array

WIDTH, HEIGHT = 856, 540
PORTRAIT = (240, 320)
"""Of which the face's box takes two thirds of the width."""
_FACE_WIDTH = 160


def card(face: Face, ghost: float = 0.6) -> Array:
    """The ghost portrait is pale, and nearer to the middle than the portrait is."""
    assert face.capture.region
    x, y, width, height = face.capture.region.box
    scale = _FACE_WIDTH / width
    shift = np.array(PORTRAIT) / 2 - scale * np.array([x + width / 2, y + height / 2])
    portrait = cv2.warpAffine(
        face.capture.rgb,
        np.column_stack([scale * np.eye(2), shift]),
        PORTRAIT,
        borderMode=cv2.BORDER_REPLICATE,
    )
    pixels = np.full((HEIGHT, WIDTH, 3), (205, 222, 230), np.uint8)
    for row, text in enumerate(("IDENTITY CARD", "SPECIMEN", "No. 0123456789", "EXPIRES 01 01 2035")):
        cv2.putText(pixels, text, (560, 70 + 120 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (30, 30, 60), 2)
    small = cv2.resize(portrait, None, fx=ghost, fy=ghost, interpolation=cv2.INTER_AREA)
    _paste(pixels, portrait, 20, 180)
    _paste(pixels, small * 0.6 + 90, 360, 180)
    return pixels


def holding(holder: Face, shown: Array, size: float) -> Array:
    """The portrait is in the middle of the picture, at `size` times the holder's face, and the holder is above it."""
    assert holder.capture.region
    x, y, width, height = holder.capture.region.box
    scale = size * width / _FACE_WIDTH
    held = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    top, left = round(y + 1.45 * height), round(x + width / 2 - 140 * scale)
    below = max(top + len(held) - len(holder.capture.rgb), 0) + round(height)
    side = max(left + held.shape[1] - holder.capture.rgb.shape[1], -left, 0)
    pixels = cv2.copyMakeBorder(holder.capture.rgb, 0, below, side, side, cv2.BORDER_REPLICATE)
    _paste(pixels, held, left + side, top)
    return pixels


def _paste(pixels: Array, part: Array, left: int, top: int) -> None:
    pixels[top : top + part.shape[0], left : left + part.shape[1]] = part
