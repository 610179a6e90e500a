"""The scale of a picture: how far apart its ridges are, and what that says of its dpi."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft2

from biomux.sdk import Array, Image

STANDARD_DPI = 500.0
TYPICAL_PERIOD = 9.1
"""Pixels from one ridge to the next in an adult's print at the standard resolution."""
_ADULT_PERIODS = (7.0, 12.0)
_HUMAN_PERIODS = (4.5, 16.0)
_EDITORS_DPI = (72, 96, 144, 150, 180, 300, 350)

_LONGEST_SIDE = 2048
_TILE = 48
_TILES_A_SIDE = 28
_TILE_PERIODS = (3.6, 13.0)
_LEAST_PURITY = 0.14
_LEAST_CONTRAST = 1.0
_WINDOW = np.outer(*[np.hanning(_TILE + 2)[1:-1]] * 2).astype(np.float32)
_CYCLES = np.hypot(*np.meshgrid(np.arange(_TILE // 2 + 1), np.arange(_TILE) - _TILE // 2)).astype(np.float32)
_SLOPE = np.minimum(_CYCLES, _TILE / TYPICAL_PERIOD) ** 2 * (
    _CYCLES > 1.5
)  # evens out the 1/f fall of any photograph


def ridge_period(grey: Array, dpi: float | None) -> float | None:
    """The usual distance between ridges in pixels, or None if nothing repeats as ridges do."""
    periods, weights = map(np.concatenate, zip(*_tile_votes(grey), ([], []), strict=True))
    if dpi:
        shortest, longest = np.multiply(_HUMAN_PERIODS, dpi / STANDARD_DPI)
        weights = weights * ((periods > shortest) & (periods < longest))
    if not weights.any():
        return None
    octaves = np.log2(periods)
    agree = np.abs(octaves[:, None] - octaves) < 0.35
    chosen = agree[np.argmax(agree @ weights)]
    return float(2 ** np.average(octaves[chosen], weights=weights[chosen]))


def known_dpi(image: Image, period: float) -> float | None:
    """The caller's dpi, else the file's if no editor made it up and the ridges bear it out."""
    if image.dpi:
        return image.dpi
    claimed = image.file_dpi
    if claimed and _ADULT_PERIODS[0] < period * STANDARD_DPI / claimed < _ADULT_PERIODS[1]:
        return None if round(claimed) in _EDITORS_DPI else claimed
    return None


def resized(grey: Array, zoom: float) -> Array:
    size = [max(round(side * zoom), 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_CUBIC)


def _tile_votes(grey: Array) -> Iterator[tuple[Array, Array]]:
    """At each halving of the picture, the period of every tile that holds one wave, and its weight."""
    shrink = max(max(grey.shape) / _LONGEST_SIDE, 1)
    level = resized(grey, 1 / shrink) if shrink > 1 else grey
    while min(level.shape) >= _TILE:
        stride = max(_TILE * 5 // 6, int(np.sqrt(level.size) / _TILES_A_SIDE))
        tiles = sliding_window_view(level, (_TILE, _TILE))[::stride, ::stride].reshape(-1, _TILE, _TILE)
        periods, purity, strength = _strongest_waves(tiles.astype(np.float32))
        wave = (periods > _TILE_PERIODS[0]) & (periods < _TILE_PERIODS[1]) & (purity > _LEAST_PURITY)
        # Strength counts, or a sensor's faint but perfect stripes would outvote the print.
        weights = (purity - _LEAST_PURITY) ** 2 * strength * stride**2 * shrink
        yield periods[wave] * shrink, weights[wave]
        level, shrink = cv2.pyrDown(level), shrink * 2


def _strongest_waves(tiles: Array) -> tuple[Array, Array, Array]:
    """Each tile's strongest period, the share of its power that lies there, and that power."""
    tiles = tiles[tiles.std(axis=(1, 2)) > _LEAST_CONTRAST]
    spectra = np.abs(rfft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)) * _WINDOW))
    power = np.fft.fftshift(spectra, axes=1) ** 2 * _SLOPE
    power = power.reshape(len(tiles), _CYCLES.size)
    near = (np.arange(-1, 2)[:, None] * _CYCLES.shape[1] + np.arange(-1, 2)).ravel()
    around = (power.argmax(axis=1)[:, None] + near).clip(0, _CYCLES.size - 1)
    peak = np.take_along_axis(power, around, axis=1) + 1e-6
    cycles = (peak * _CYCLES.ravel()[around]).sum(axis=1) / peak.sum(axis=1)
    return _TILE / cycles, peak.sum(axis=1) / (power.sum(axis=1) + 1), peak.sum(axis=1)
