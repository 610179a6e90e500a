"""Adds up the scores of different fingers, eyes or palms, by Brown's method for dependent tests.

A stranger's score is exponential, so a sum is nearly a gamma variable, whose spread grows with their correlation.
"""

from typing import Any

import numpy as np
from scipy.special import gammaincc, gammaln

from biomux.sdk import MAX_SCORE, Array, GenuineScores

CORRELATION = 0.12
"""Of a stranger's scores at two positions. `python -m benchmarks registry dependence` measures it."""
_KEPT_GAIN = 0.9
"""Calibrating a sum takes a little off it."""
_HIGHEST_MEAN, _NARROWEST_SHAPE, _FEWEST_FAILURES = 0.8 * MAX_SCORE, 6.0, 0.002
_LN_10 = np.log(10)


def joint_scores(scores: Array) -> Array:
    """From positions x candidates, NaN where a position was not compared."""
    counts = np.sum(~np.isnan(scores), axis=0)
    spread = _spread(counts)
    shape, total = np.maximum(counts, 1) / spread, np.nansum(scores, axis=0) * _LN_10 / spread
    with np.errstate(divide="ignore", invalid="ignore"):
        near = -np.log(gammaincc(shape, total))
        far = total - (shape - 1) * np.log(total) + gammaln(shape)  # where the rate is too small for a float
    joint: Array = np.where(
        counts > 1, np.abs(np.where(np.isfinite(near), near, far)) / _LN_10, np.fmax.reduce(scores)
    )
    return joint


def joint_genuine(single: GenuineScores, count: int) -> GenuineScores:
    """How true pairs' joint scores spread, which gives the trait its weight beside others."""
    if count < 2:
        return single
    gain = _KEPT_GAIN * count / _spread(count)
    poor, good = (min(gain * mean, max(mean, _HIGHEST_MEAN)) for mean in (single.poor_mean, single.good_mean))
    failures = max(single.failures**2, min(single.failures, _FEWEST_FAILURES))
    return GenuineScores(failures, min(gain * single.shape, max(single.shape, _NARROWEST_SHAPE)), poor, good)


def _spread(count: Any) -> Any:
    return 1 + CORRELATION * (count - 1)


def best_of(scores: Array) -> Array:
    """Of alternatives x candidates, less log10 of their number, since each was one more chance for a stranger."""
    tries = np.maximum(np.sum(~np.isnan(scores), axis=0), 1)
    best: Array = np.maximum(np.fmax.reduce(scores) - np.log10(tries), 0)
    return best
