"""Picks the curve for each pair of templates, and applies it."""

from collections.abc import Mapping, Sequence

import numpy as np

from biomux.sdk import Array, Curve


def pair_condition(one: str, other: str) -> str:
    return one if one == other else "+".join(sorted((one, other)))


def curves_for(curves: Mapping[str, Curve], one: str, other: str) -> list[Curve]:
    """The pair's own curve; failing that, those of its two conditions; failing that, all."""
    for names in ([pair_condition(one, other)], [one, other]):
        if all(name in curves for name in names):
            return [curves[name] for name in names]
    return list(curves.values())


def calibrated(
    curves: Mapping[str, Curve], probe: str, references: Sequence[str], similarities: Array
) -> Array:
    """Scores for a probe's similarities, given its condition and each reference's. The lowest curve counts."""
    scores, conditions = np.empty(len(similarities)), np.array(references)
    for condition in set(references):
        chosen = conditions == condition
        scores[chosen] = np.min(
            [c.score(similarities[chosen]) for c in curves_for(curves, probe, condition)], axis=0
        )
    return scores
