"""Fits a curve to labelled similarities."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from biomux.evidence.rates import rate_bounds
from biomux.sdk import MAX_SCORE, Array, Curve, GenuineScores, InvalidRequest

MIN_IMPOSTORS = 1000
_LEVELS = (0.0, 0.05, 0.15, 0.3, 0.6, *np.arange(1.0, 9.0, 0.5).tolist())
_PAIRS_ABOVE_A_KNOT = 10
_TAIL_DECADES = 1.5


def fit_curve(
    name: str, impostor: Array, genuine: Array, genuine_quality: Array, *, tail_caution: float = 1.0
) -> Curve:
    """Knots at the impostors' quantiles, then an exponential tail.

    Each knot states the 95% upper bound of its rate. Past the data, one more factor of ten takes
    `tail_caution` times the similarity that it took over the last measured decades.
    """
    if len(impostor) < MIN_IMPOSTORS:
        raise InvalidRequest(
            "TOO_FEW_PAIRS",
            f"A curve needs {MIN_IMPOSTORS} pairs of different subjects; {name} has {len(impostor)}.",
        )
    ordered = np.sort(impostor).astype(np.float64)
    levels = np.array([level for level in _LEVELS if len(ordered) * 10**-level >= _PAIRS_ABOVE_A_KNOT])
    knots = np.unique(np.quantile(ordered, 1 - 10**-levels).round(5))
    above = len(ordered) - np.searchsorted(ordered, knots)
    stated = np.round([abs(np.log10(rate_bounds(int(count), len(ordered))[1])) for count in above], 3)
    scores, first = np.unique(stated, return_index=True)
    knots = knots[first]
    if len(knots) < 2:
        raise InvalidRequest("NO_SPREAD", f"Every pair of different subjects has one similarity in {name}.")
    tail_start = max(scores[-1] - _TAIL_DECADES, scores[0])
    per_decade = (knots[-1] - np.interp(tail_start, scores, knots)) / (scores[-1] - tail_start)
    curve = Curve(
        name,
        (*knots.tolist(), round(float(knots[-1] + per_decade * tail_caution), 5)),
        (*scores.tolist(), round(float(scores[-1] + 1), 3)),
        measured_to=float(scores[-1]),
    )
    if len(genuine) < 20:
        return curve
    return replace(curve, genuine=fit_genuine_scores(curve.score(genuine), genuine_quality))


def fit_genuine_scores(scores: Array, qualities: Array) -> GenuineScores:
    """By maximum likelihood, within bounds that keep a higher score the better evidence."""
    # A pile at the cap has no density; spread it so that it can't pull the fit.
    scores = np.where(scores < MAX_SCORE, scores, MAX_SCORE * np.linspace(1, 1.5, len(scores)))

    def surprise(parameters: Array) -> float:
        return -float(GenuineScores(*parameters).log_ratio(scores, qualities).mean())

    mean = float(np.clip(scores.mean(), 3, 40))
    bounds = [(0.002, 0.5), (1.0, 6.0), (3.0, 40.0), (3.0, 40.0)]
    fitted = minimize(surprise, [0.02, 3.0, mean, mean], bounds=bounds, method="L-BFGS-B")
    return GenuineScores(*fitted.x.round(3).tolist())
