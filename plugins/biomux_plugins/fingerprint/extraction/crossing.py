"""Where two sets of ridges cross, as when a finger lies on the print that an earlier one left."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft2

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.ridges import BLOCK, PERIOD

_TILE, _STRIDE = 48, 16
_MOST_TILES = 600
_LEAST_INSIDE = 0.8
_WINDOW = np.outer(*[np.hanning(_TILE + 2)[1:-1]] * 2).astype(np.float32)
_WAVES = np.fft.rfftfreq(_TILE) + 1j * np.fft.fftfreq(_TILE)[:, None]
_ROWS, _COLUMNS = np.nonzero(np.abs(np.log2(np.abs(_WAVES) * PERIOD + 1e-9)) < 0.5)
"""The part of a tile's spectrum within half an octave of the ridges."""
_BAND = _WAVES[_ROWS, _COLUMNS]
_DEGREES_APART = np.abs(np.angle((_BAND[:, None] / _BAND) ** 2, deg=True)) / 2
_STEPS_APART = _TILE * np.minimum(np.abs(_BAND[:, None] - _BAND), np.abs(_BAND[:, None] + _BAND))
_NEIGHBOURS = np.where(_STEPS_APART < 1.5, np.arange(len(_BAND)), np.arange(len(_BAND))[:, None])
_NEIGHBOURS = np.take_along_axis(_NEIGHBOURS, np.argsort(_STEPS_APART)[:, :9], axis=1)
_LEAST_CROSSING, _PEAK_WIDTH = 25, 20
"""In degrees."""
_OVER_FLOOR, _OVER_THIRD = 25, 5
_DOUBT_TILES = 300
"""Every core and delta has a few tiles with two directions, however small the print."""


def crossed_share(ridges: Array, outline: Array) -> float:
    """The share of tiles that hold exactly two waves. Creases and noise are no wave, and a core holds many."""
    if min(ridges.shape) < _TILE:
        return 0.0
    side, step = _TILE // BLOCK, _STRIDE // BLOCK
    inside = sliding_window_view(outline, (side, side))[::step, ::step].mean(axis=(2, 3)) > _LEAST_INSIDE
    rows, columns = (each[:: 1 + inside.sum() // _MOST_TILES] * _STRIDE for each in np.nonzero(inside))
    tiles = sliding_window_view(ridges, (_TILE, _TILE))[rows, columns]
    power = np.abs(rfft2(tiles * _WINDOW)[:, _ROWS, _COLUMNS]) ** 2
    across = power * (_DEGREES_APART[power.argmax(axis=1)] > _LEAST_CROSSING)
    peaks = across * (power >= power[:, _NEIGHBOURS].max(axis=2))
    second = peaks.max(axis=1)
    third = (across * (_DEGREES_APART[peaks.argmax(axis=1)] > _PEAK_WIDTH)).max(axis=1)
    crossed = (second > _OVER_FLOOR * np.median(power, axis=1)) & (second > _OVER_THIRD * third)
    return float(crossed.sum() / (len(tiles) + _DOUBT_TILES))
