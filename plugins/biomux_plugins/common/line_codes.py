"""Describes creases and veins: an oriented code to compare, and a spectrum to search by."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from biomux.sdk import Array, unit
from biomux_plugins.common.skin import blur, log_brightness

ORIENTATIONS = 6
CELL = 2  # pixels
_SHADING_SIGMA = 4.0
_NOISE_POWER = 1e-6
_LINE_SIGMA_ACROSS, _LINE_SIGMA_ALONG = 2.0, 3.5
_LINE_PERIOD = 9.0
_WEAK_SHARE = 0.4  # of a plane's median response: a weaker sign changes between captures
_WEAKEST_RESPONSE = 0.1
_VOTE_SIGMA_ACROSS, _VOTE_SIGMA_ALONG = 0.8, 1.5  # cells
_LEAST_MAJORITY = 0.25
_SPECTRUM_SIZE = 64
_LAGS = 5
AUTOCORRELATIONS = ORIENTATIONS * (_LAGS + 1) * (2 * _LAGS + 1)


def relief(grey: Array) -> Array:
    """The fine detail at even contrast, free of shading."""
    light = log_brightness(grey)
    detail = light - blur(light, _SHADING_SIGMA)
    even: Array = detail / np.sqrt(blur(detail**2, _SHADING_SIGMA) + _NOISE_POWER)
    return even


def line_responses(detail: Array) -> Array:
    """Orientations x rows x columns of cells: below 0 on a dark line, above 0 on a bright one."""
    return np.array([_cells(cv2.filter2D(detail, -1, kernel)) for kernel in _gabor_kernels()])


def line_code(responses: Array) -> Array:
    """The sign of each response, or 0 where it is too weak to trust."""
    strength = abs(responses)
    weak = np.maximum(_WEAK_SHARE * np.median(strength, axis=(1, 2), keepdims=True), _WEAKEST_RESPONSE)
    code: Array = (np.sign(responses) * (strength > weak)).astype(np.int8)
    return code


def smoothed(code: Array) -> Array:
    """Each cell takes the sign of its neighbours along the line, or 0 where they disagree."""
    votes = np.array(
        [
            cv2.filter2D(plane, -1, kernel)
            for plane, kernel in zip(code.astype(np.float32), _vote_kernels(), strict=True)
        ]
    )
    signs: Array = (np.sign(votes) * (abs(votes) > _LEAST_MAJORITY)).astype(np.int8)
    return signs


def autocorrelation(code: Array) -> Array:
    """Of each plane, at short lags. The dot product of two is how widely those codes agree by chance."""
    sums = np.fft.irfft2(abs(np.fft.rfft2(code)) ** 2)
    near = sums[:, : _LAGS + 1, np.arange(-_LAGS, _LAGS + 1)]
    near[:, 1:] *= np.sqrt(2)  # these also stand for their mirror images
    scaled: Array = near.ravel() * np.sqrt(ORIENTATIONS) / max(np.count_nonzero(code), 1)
    return scaled


@dataclass(frozen=True)
class SpectrumKey:
    """Power spectra of overlapping tiles. They have no phase, so a shift changes them little."""

    tiles: tuple[int, int]
    bins: tuple[int, int]
    """Down and across, as `tiles` is."""
    highest_frequency: float
    """In cycles a cell."""

    def __call__(self, detail: Array) -> Array:
        cells = _cells(detail)
        height, width = (2 * size // (count + 1) for size, count in zip(cells.shape, self.tiles, strict=True))
        window = np.sqrt(np.outer(np.hanning(height), np.hanning(width)))
        tops = np.linspace(0, cells.shape[0] - height, self.tiles[0]).astype(int)
        lefts = np.linspace(0, cells.shape[1] - width, self.tiles[1]).astype(int)
        tiles = [cells[top : top + height, left : left + width] * window for top in tops for left in lefts]
        return unit(np.array([self._peaks(tile) for tile in tiles]))

    def _peaks(self, tile: Array) -> Array:
        """The log spectrum less its smooth trend, which everybody shares."""
        top = int(self.highest_frequency * _SPECTRUM_SIZE)
        spectrum = np.fft.rfft2(tile, (_SPECTRUM_SIZE, _SPECTRUM_SIZE))[np.arange(-top, top + 1), :top]
        power = np.log(cv2.resize(abs(spectrum) ** 2, self.bins[::-1], interpolation=cv2.INTER_AREA) + 1e-3)
        peaks: Array = power - blur(power, 1.5)
        return peaks


def _cells(pixels: Array) -> Array:
    return cv2.resize(pixels, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)


@cache
def _gabor_kernels() -> list[Array]:
    kernels = []
    for across, envelope in _envelopes(_LINE_SIGMA_ACROSS, _LINE_SIGMA_ALONG):
        wave = np.cos(2 * np.pi * across / _LINE_PERIOD)
        kernel = envelope * (wave - np.average(wave, weights=envelope))
        kernels.append((kernel / np.linalg.norm(kernel)).astype(np.float32))
    return kernels


@cache
def _vote_kernels() -> list[Array]:
    return [envelope / envelope.sum() for _, envelope in _envelopes(_VOTE_SIGMA_ACROSS, _VOTE_SIGMA_ALONG)]


def _envelopes(sigma_across: float, sigma_along: float) -> Iterator[tuple[Array, Array]]:
    """For each orientation, the distance across the line and a Gaussian that lies along it."""
    radius = int(2.7 * sigma_along)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
        across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        yield across, np.exp(-((across / sigma_across) ** 2 + (along / sigma_along) ** 2) / 2)
