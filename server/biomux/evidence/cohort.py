"""Finds out from a template's scores against other people whether strangers match it more than stated.

If the curve holds, the rate of the k-th best of m strangers follows a beta distribution, whatever the trait.
"""

from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from biomux.sdk import Array, Curve

RANKS = (3, 5, 8, 12, 16)
"""The best two are passed over, as they may be a twin, or the same person under another id."""
_CHANCES = (0.75, 0.02, 1e-3)
"""The chances of a rank's score at which the shift is measured from, starts to count, and counts in full."""
_CHANCES_AMONG_FEW = (0.5, 0.005, 1e-5)
"""Among few people a chance shift is large enough to lose a true match, so it takes more evidence."""
_KEPT_SHARE = 1e-3
"""Of a score that falls off the curve, so that candidates keep their order."""
_CAUTION = 1.25
"""What strangers share varies from pair to pair, so it widens their similarities as well as raising them."""


def cohort_shift(curve: Curve, scores: Array, population: int) -> float:
    """The similarity to take off. `scores` are against the nearest of `population` other people."""
    if len(scores) < RANKS[0]:
        return 0.0
    ranks = tuple(sorted({min(rank, len(scores)) for rank in RANKS}))
    observed = curve.similarity(-np.sort(-scores)[np.subtract(ranks, 1)])
    usual, suspect, certain = curve.similarity(_scores_by_chance(ranks, max(population, len(scores))))
    belief = np.clip((observed - suspect) / np.maximum(certain - suspect, 1e-9), 0, 1)
    return float(_CAUTION * np.max(belief * np.maximum(observed - usual, 0)))


def shifted(curve: Curve, scores: Array, shifts: Array) -> Array:
    lowered = np.clip(curve.score(curve.similarity(scores) - shifts), _KEPT_SHARE * scores, scores)
    return np.where(shifts > 0, lowered, scores)


@lru_cache(maxsize=256)
def _scores_by_chance(ranks: tuple[int, ...], population: int) -> Array:
    rank, chances = (
        np.array(ranks),
        np.array(_CHANCES if population >= RANKS[-1] else _CHANCES_AMONG_FEW)[:, None],
    )
    scores: Array = -np.log10(betaincinv(rank, population - rank + 1, chances))
    return scores
