"""Keeps what a sensor adds to every capture, such as dust or fixed-pattern noise, out of a similarity.

Such a pattern agrees wherever two codes are laid pixel on pixel of the sensor, so those cells are hidden.
Skin agrees there too if it has hardly moved. Drift and shading give evidence of that, which no pattern
raises. Evidence is -log10 of the share of strangers who show as much.
Codes here are float32, rows x columns x planes.
"""

from functools import cache

import cv2
import numpy as np
from scipy.special import chdtrc

from biomux.sdk import Array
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


def sampled(code: Array, places: Array) -> Array:
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    # OpenCV interpolates four channels at most.
    return np.dstack([cv2.remap(half, x, y, cv2.INTER_LINEAR) for half in np.dsplit(code, 2)])


def without_shared(reference: Array, probe: Array) -> Array:
    """The reference without the patches that agree best in place, until the rest agrees as strangers do."""
    agreement = reference * probe
    local = blur(agreement, _PATCH_SIGMA)
    planes = local.shape[2]
    # A speck shows in every plane and a scratch in a few, so a cell's own plane counts for half.
    mix = (np.eye(planes) + 1 / planes).astype(np.float32) / 2
    levels = ((local @ mix + 1) * _LEVELS).astype(np.uint8)
    remaining = np.cumsum(np.bincount(levels.ravel(), agreement.ravel()))
    shared = max(remaining[-1] / agreement.size - _PLAIN_AGREEMENT, 0)
    allowed = (_USUAL_AGREEMENT - _SLIDING_SHARE * shared) * agreement.size
    kept: Array = reference * (levels <= np.flatnonzero(remaining <= max(allowed, remaining.min()))[-1])
    return kept


def drift_evidence(reference: Array, probe: Array, spread: float) -> float:
    """Evidence that the codes agree better after a tiny affine move than after the opposite move.

    A pattern that is fixed in both agrees equally either way. For strangers, each of the six terms is
    normal around 0 with a deviation of `spread` at most.
    """
    lean, terms = leans(reference, probe), []
    for part in (lean.imag[1:], lean.real[:, 1:]):
        by_row, by_column = part.mean(axis=1), part.mean(axis=0)
        terms += [by_row.mean(), _slope(by_row), _slope(by_column)]
    return chance_evidence(np.divide(terms, spread), len(terms))


def leans(reference: Array, probe: Array) -> Array:
    """How much better each cell agrees with the probe's next cell than with its last, as across + i down."""
    lean = np.zeros(reference.shape[:2], complex)
    for part, ahead, behind in ((lean.imag, np.s_[1:], np.s_[:-1]), (lean.real, np.s_[:, 1:], np.s_[:, :-1])):
        change = reference[behind] * probe[ahead] - reference[ahead] * probe[behind]
        part[ahead] = np.einsum("ijk->ij", change) / change.shape[2]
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


def _slope(profile: Array) -> float:
    return float(np.mean(profile * np.linspace(-1, 1, len(profile))) * np.sqrt(3))
