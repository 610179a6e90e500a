"""Finds out whether a curve is too lenient for a gallery's population, and makes it stricter."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from biomux.evidence.rates import rate_bounds
from biomux.sdk import MAX_SCORE, Array, Curve

MIN_SUBJECTS = 30
LEVELS = (1.0, 2.0, 3.0)
MIN_EXPECTED_PAIRS = 15
TOLERANCE = 2.0
"""Pairs that share a subject are not independent, so a smaller excess may be chance."""
DUPLICATE_DEVIATIONS = 4.5
SUFFIX = "-tightened"
_FITTED_BY_THE_USER = re.compile(r"-\d{4}-\d\d-\d\d")
"""`biomux calibrate` puts the date in a curve's name."""


def between_different_people(one: Array, other: Array, scores: Array) -> Array:
    """Which cross-subject pairs are left once subjects who are one person have been joined.

    A duplicate is judged against the bulk of these very scores, not against the curve that is in doubt.
    """
    deviations = -ndtri(np.clip(10.0**-scores, 1e-300, 1 - 1e-9))
    lower, middle = np.quantile(deviations, [0.1587, 0.5])  # duplicates are in the upper half alone
    joined = deviations > middle + DUPLICATE_DEVIATIONS * max(middle - lower, 1)
    size = int(max(one.max(), other.max())) + 1
    links = coo_array((np.ones(joined.sum()), (one[joined], other[joined])), shape=(size, size))
    person = connected_components(links, directed=False)[1]
    different: Array = person[one] != person[other]
    return different


def excess(impostor_scores: Array) -> float:
    """The factor by which scores must shrink to mean what they say; 1 if they do."""
    count, factors = len(impostor_scores), [1.0]
    for level in LEVELS:
        if count * 10**-level >= MIN_EXPECTED_PAIRS:
            observed = rate_bounds(int((impostor_scores >= level).sum()), count)[0]
            if observed > TOLERANCE * 10**-level:
                factors.append(float(np.quantile(impostor_scores, 1 - 10**-level)) / level)
    return max(factors)


def tightened(curve: Curve, factor: float) -> Curve:
    return replace(
        curve,
        name=curve.name.removesuffix(SUFFIX) + SUFFIX,
        scores=tuple(score / factor for score in curve.scores),
        measured_to=min(curve.measured_to, LEVELS[-1]),
    )


@lru_cache(maxsize=256)
def curves_in_force(
    shipped: tuple[tuple[str, Curve], ...], stored: tuple[tuple[str, Curve], ...]
) -> Mapping[str, Curve]:
    """A gallery's curves by condition. Only one that a user fitted may be more lenient than the shipped one.

    The others were derived from a shipped curve, which an upgrade may since have made stricter or withdrawn.
    """
    curves = dict(shipped)
    for condition, curve in stored:
        if _FITTED_BY_THE_USER.search(curve.name):
            curves[condition] = curve
        elif condition in curves:
            curves[condition] = _stricter(curve, curves[condition])
    return curves


def _stricter(stored: Curve, shipped: Curve) -> Curve:
    scores = np.unique([*stored.scores, *shipped.scores, *np.arange(1, MAX_SCORE + 1, 0.5)])
    similarities = np.maximum(stored.similarity(scores), shipped.similarity(scores))
    rising = np.append(np.diff(similarities) > 0, True)
    return replace(
        shipped,
        name=shipped.name + SUFFIX * stored.name.endswith(SUFFIX),
        similarities=tuple(similarities[rising].tolist()),
        scores=tuple(scores[rising].tolist()),
        measured_to=min(stored.measured_to, shipped.measured_to),
    )
