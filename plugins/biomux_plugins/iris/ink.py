"""How likely it is that an iris's texture is a lens's print, by a linear check.

Ink is bolder than an iris, more even from patch to patch, nearer to two tones, and alike in all directions.
"""

import json
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import Array

WEIGHTS_FILE = "ink.json"
ZONES = (slice(4, 16), slice(16, 32), slice(32, 52))
"""Rows of the rubber sheet."""
PATCH = (13, 7)
ECHO_STEPS = ((2, 0), (4, 0), (0, 2), (0, 4))
"""Rows and columns. How far the texture resembles itself shows its grain, however faint it is."""
FAINTEST = 1e-4


def ink_log_odds(texture: Array, clear: Array) -> float:
    weights, bias = _check()
    return float(texture_statistics(texture, clear) @ weights + bias)


def texture_statistics(texture: Array, clear: Array) -> Array:
    """Eleven numbers for each zone. A hidden zone takes those of the whole iris."""
    soft, seen = cv2.GaussianBlur(texture, (0, 0), 0.8), (clear > 0.9).astype(np.float32)
    depth = np.abs(soft)
    local_depth = cv2.blur(depth * seen, PATCH) / (cv2.blur(seen, PATCH) + 1e-3) + FAINTEST
    even, log_depth = soft / local_depth, np.log(local_depth)
    details = np.abs([*np.gradient(soft), texture - soft])
    maps = np.array([depth, *details, np.abs(even), even * even, even * even * even, log_depth, log_depth**2])
    means = _zone_means(maps, seen)
    echoes = [
        _zone_means((even * np.roll(even, step, (0, 1)))[None], seen * np.roll(seen, step, (0, 1)))[0]
        for step in ECHO_STEPS
    ]
    contrast, *slopes, size, square = np.log(means[:6] + FAINTEST**2)
    skew, log_mean, log_square = means[6:]
    unevenness = np.sqrt(np.abs(log_square - log_mean**2))
    grain = echoes / np.exp(square)
    return np.concatenate([contrast, *(slopes - contrast), square - 2 * size, skew, unevenness, *grain])


def _zone_means(maps: Array, seen: Array) -> Array:
    sums, counts = (maps * seen).sum(axis=2), seen.sum(axis=1)
    overall = sums.sum(axis=1) / (counts.sum() + 1)
    return np.array([(sums[:, rows].sum(axis=1) + overall) / (counts[rows].sum() + 1) for rows in ZONES]).T


@cache
def _check() -> tuple[Array, float]:
    fitted = json.loads(files("biomux_plugins.iris").joinpath(WEIGHTS_FILE).read_text())
    return np.array(fitted["weights"]), fitted["bias"]
