"""Tells a copy that was stamped, written over or slightly bent: the rest of it keeps the original's fine detail."""

import cv2
import numpy as np

from biomux.media.picture_alignment import band, blurred, flow, refined, warped
from biomux.sdk import Array

LEAST_LOCAL_CORRELATION = 0.992
"""Two frames of a talking head, seconds apart, stay under 0.986."""
LEAST_CLEAR_SHARE = 0.5
OVERPRINT_LEVELS = 20


def is_retouched(one: Array, other: Array, shared: Array) -> bool:
    """Of two grey pictures that lie nearly in place."""
    mask = (clear := _clear(one, other, shared)).astype(np.uint8)
    # The overprint misled the first fit.
    perspective = refined(np.eye(3, dtype=np.float32), _detail(one, clear), _detail(other, clear), mask, mask)
    other = warped(other, perspective, one)
    if (clear := _clear(one, other, shared)).sum() < LEAST_CLEAR_SHARE * shared.sum():
        return False
    first, second = _detail(one, clear), _detail(other, clear)
    moves = np.array(flow(first, second, clear, reach=6, damping=0.01))
    columns, rows = (np.indices(one.shape)[::-1] + moves).astype(np.float32)
    second = cv2.remap(second, columns, rows, cv2.INTER_CUBIC)
    correlations = blurred(first * second, 3) / np.sqrt(blurred(first**2, 3) * blurred(second**2, 3) + 1e-4)
    return bool(np.median(correlations[clear]) >= LEAST_LOCAL_CORRELATION)


def _clear(one: Array, other: Array, shared: Array) -> Array:
    """Where neither is overprinted. A broad change of light is no overprint."""
    change = one.astype(np.float32) - other
    light = 2.0 * cv2.medianBlur((change / 2 + 128).clip(0, 255).astype(np.uint8), 21) - 256
    marked = (np.abs(change - light) > OVERPRINT_LEVELS).astype(np.uint8)
    clear: Array = shared & (cv2.dilate(marked, np.ones((3, 3))) == 0)
    return clear


def _detail(grey: Array, clear: Array) -> Array:
    weights = clear.astype(np.float32)
    return band(np.where(clear, grey, blurred(grey * weights, 3) / (blurred(weights, 3) + 1e-4)))
