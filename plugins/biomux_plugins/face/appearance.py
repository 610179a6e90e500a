"""Measures how an aligned face looks, cell by cell, whatever network will embed it."""

import cv2
import numpy as np
from numba import njit

from biomux.sdk import Array

GRID, SCALES, DIRECTIONS = 6, 3, 4
_SIDE = 96
_INNER = np.s_[14 : 14 + _SIDE, 8 : 8 + _SIDE]
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 16)
_WINDOW = np.outer(*[np.hanning(_SIDE // 2)] * 2).astype(np.float32)
_CYCLES = np.hypot(np.fft.fftfreq(_SIDE // 2, 2 / _SIDE)[:, None], np.arange(_SIDE // 4 + 1))
_BANDS = [(low <= _CYCLES) & (high > _CYCLES) for low, high in ((2.5, 5), (5, 9), (9, 24))]


def appearance(aligned: Array) -> Array:
    """In each cell and over all: the strength of edges by scale and direction, the light and the colour."""
    colours = cv2.LUT(aligned[_INNER], _LOGARITHMS)
    pyramid = [cv2.transform(colours, np.full((1, 3), 1 / 3, np.float32))]
    for _ in range(SCALES - 1):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    edges = np.log(np.array([_edges(light) for light in pyramid]) + 1e-3)
    by_scale = edges.mean(axis=(2, 3))
    red, green, blue = cv2.split(cv2.resize(colours, (GRID, GRID), interpolation=cv2.INTER_AREA))
    tones = np.array([red + green + blue, red - green, green - blue]).reshape(3, -1)
    tones -= np.sort(tones)[:, GRID**2 // 2, None]
    in_cells = [edges - by_scale[..., None, None], tones]
    strengths = by_scale.mean(axis=1)
    overall = [by_scale - strengths[:, None], by_scale[1:] - by_scale[:-1], strengths, tones.std(axis=1)]
    return np.concatenate([each.ravel() for each in (*in_cells, *overall, _stripes(pyramid[1]))])


def _stripes(light: Array) -> Array:
    """In three bands, how far the strongest wave stands out."""
    spectrum = np.abs(np.fft.rfft2((light - light.mean()) * _WINDOW)) * _CYCLES + 1e-6
    return np.log([(band := spectrum[chosen]).max() / band.mean() for chosen in _BANDS])


@njit(cache=True, nogil=True, fastmath=True)
def _edges(light: Array) -> Array:
    sums, cell = np.zeros((DIRECTIONS, GRID, GRID), np.float32), len(light) // GRID
    for row in range(1, len(light)):
        for column in range(1, len(light)):
            here, left, above = light[row, column], light[row, column - 1], light[row - 1, column]
            steps = (here - left, here - above, here - light[row - 1, column - 1], left - above)
            for direction in range(DIRECTIONS):
                sums[direction, row // cell, column // cell] += abs(steps[direction])
    return sums / cell**2
