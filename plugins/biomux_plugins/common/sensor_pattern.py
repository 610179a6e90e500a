"""Keeps what a sensor adds to every capture, such as dust or fixed-pattern noise, out of a similarity.

Such a pattern agrees wherever two codes are laid pixel on pixel of the sensor, so those cells are hidden.
Skin agrees there too if it has hardly moved. Drift and shading give evidence of that, which no pattern
raises. Evidence is -log10 of the share of strangers who show as much.
Codes here are float32, rows x columns x planes.
"""

import math
from functools import cache

import cv2
import numpy as np
from numba import njit
from scipy.special import chdtrc

from biomux.sdk import Array
from biomux_plugins.common.line_codes import ORIENTATIONS
from biomux_plugins.common.skin import blur, log_brightness

CERTAIN = 12.0
_PATCH_SIGMA = 1.5  # cells
_USUAL_AGREEMENT = 0.015
_PLAIN_AGREEMENT = 0.05
_SLIDING_SHARE = 0.4  # a long mark also agrees when slid along itself, so this much more is hidden
_LEVELS = 63  # steps of local agreement from 0 to 1
_SHADING_PERIODS = (16, 80)  # pixels
_SHADING_EVIDENCE = (0, 1.8, 5, CERTAIN)  # understated, since it is added to the drift's
_SHADING_DISTANCES = (1.3, 1, 0.75, 0.62)
_SHADING_CORRELATIONS = (0.62, 0.75, 0.86, 0.91)


@cache
def cell_grid(shape: tuple[int, int]) -> Array:
    """Each cell's x + iy."""
    rows, columns = np.indices(shape)
    grid: Array = columns + 1j * rows
    return grid


@njit(cache=True, nogil=True, fastmath=True)
def sampled(code: Array, places: Array) -> Array:
    """Bilinear, and 0 outside the code. OpenCV interpolates four planes at most."""
    rows, columns = places.shape
    samples = np.zeros((rows, columns, ORIENTATIONS), np.float32)
    for y in range(rows):
        for x in range(columns):
            place = places[y, x]
            top, left = math.floor(place.imag), math.floor(place.real)
            for row in range(max(top, 0), min(top + 2, code.shape[0])):
                for column in range(max(left, 0), min(left + 2, code.shape[1])):
                    weight = np.float32((1 - abs(place.imag - row)) * (1 - abs(place.real - column)))
                    for plane in range(ORIENTATIONS):
                        samples[y, x, plane] += weight * code[row, column, plane]
    return samples


def without_shared(reference: Array, probe: Array) -> Array:
    """The reference without the patches that agree best in place, until the rest agrees as strangers do."""
    agreement = reference * probe
    levels, by_level = _levels(agreement, blur(agreement, _PATCH_SIGMA))
    remaining = np.cumsum(by_level)
    shared = max(remaining[-1] / agreement.size - _PLAIN_AGREEMENT, 0)
    allowed = (_USUAL_AGREEMENT - _SLIDING_SHARE * shared) * agreement.size
    highest = int(np.flatnonzero(remaining <= max(allowed, remaining.min()))[-1])
    kept: Array = reference.astype(np.int8) * (levels <= highest)
    return kept


@njit(cache=True, nogil=True, fastmath=True)
def _levels(agreement: Array, local: Array) -> tuple[Array, Array]:
    """Each cell's level of `local` agreement, and the sum of `agreement` at each level."""
    levels, by_level = np.empty(local.shape, np.uint8), np.zeros(2 * _LEVELS + 1)
    for y in range(local.shape[0]):
        for x in range(local.shape[1]):
            mean = 0.0
            for plane in range(ORIENTATIONS):
                mean += local[y, x, plane] / ORIENTATIONS
            for plane in range(ORIENTATIONS):
                # A speck shows in every plane and a scratch in a few, so a cell's own plane counts for half.
                levels[y, x, plane] = level = int(((local[y, x, plane] + mean) / 2 + 1) * _LEVELS)
                by_level[level] += agreement[y, x, plane]
    return levels, by_level


def drift_evidence(reference: Array, probe: Array, spread: float) -> float:
    """Evidence that the codes agree better after a tiny affine move than after the opposite move.

    A pattern that is fixed in both agrees equally either way. For strangers, each of the six terms is
    normal around 0 with a deviation of `spread` at most.
    """
    lean = leans(reference, probe)
    terms = np.concatenate(
        [_affine_means(part.shape) @ part.ravel() for part in (lean.imag[1:], lean.real[:, 1:])]
    )
    return chance_evidence(terms / spread, len(terms))


@njit(cache=True, nogil=True, fastmath=True)
def leans(reference: Array, probe: Array) -> Array:
    """How much better each cell agrees with the probe's next cell than with its last, as across + i down."""
    lean = np.empty(reference.shape[:2], np.complex128)
    for y in range(reference.shape[0]):
        for x in range(reference.shape[1]):
            up, left = max(y - 1, 0), max(x - 1, 0)
            across = down = np.float32(0)
            for plane in range(ORIENTATIONS):
                own, other = reference[y, x, plane], probe[y, x, plane]
                across += reference[y, left, plane] * other - own * probe[y, left, plane]
                down += reference[up, x, plane] * other - own * probe[up, x, plane]
            lean[y, x] = complex(across / ORIENTATIONS, down / ORIENTATIONS)
    return lean


def chance_evidence(deviations: Array, freedom: int) -> float:
    """Evidence that these are not standard normal."""
    return float(-np.log10(chdtrc(freedom, np.sum(np.square(deviations))) + 1e-30))


def shading(region: Array) -> Array:
    """The log brightness at a scale coarser than lines, as cosine coefficients of about equal spread."""
    rows, columns = region.shape
    frequency = np.hypot(np.arange(rows)[:, None] / rows, np.arange(columns) / columns) / 2
    shortest, longest = _SHADING_PERIODS
    spectrum = cv2.dct(log_brightness(region)) * 100 / np.sqrt(region.size) * (30 * frequency) ** 1.5
    band: Array = spectrum[(frequency > 1 / longest) & (frequency < 1 / shortest)]
    return band


def shading_correlation(first: Array, second: Array) -> float:
    return float(2 * first @ second / (first @ first + second @ second + 1e-9))


def shading_evidence(first: Array, second: Array, nearest: float) -> float:
    """Evidence that two captures show one piece of skin in one place. `nearest` is the least distance of strangers.

    A shared pattern cancels in the distance, and faint contrast cancels in the correlation, so both must agree.
    """
    distance, correlation = np.linalg.norm(first - second), shading_correlation(first, second)
    by_distance = np.interp(-distance / nearest, np.negative(_SHADING_DISTANCES), _SHADING_EVIDENCE)
    return float(min(by_distance, np.interp(correlation, _SHADING_CORRELATIONS, _SHADING_EVIDENCE)))


@cache
def _affine_means(shape: tuple[int, int]) -> Array:
    """Weights that take a field's mean, and its slopes down and across at the same spread."""
    slopes = np.meshgrid(*(np.sqrt(3) * np.linspace(-1, 1, size) for size in shape), indexing="ij")
    weights: Array = np.reshape([np.ones(shape), *slopes], (3, -1)) / np.prod(shape)
    return weights
