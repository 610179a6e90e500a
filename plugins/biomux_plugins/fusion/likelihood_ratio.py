"""The default fuser: a sum of log likelihood ratios, stated as a false match rate.

A calibrated score has one known distribution among strangers, whatever the trait. So the distribution
of the sum follows by convolution, for any set of traits and qualities, with no joint training data.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np

from biomux.sdk import MAX_SCORE, Array, Curve, Fuser, GenuineScores, TraitScores

QUALITY_LEVELS = 4
STEP = 0.1
"""Of the grid of log ratios."""
DEPENDENCE_MARGIN = 0.15
"""Taken off a fused score: sex and age make strangers a little alike in several traits at once."""
_SCORES = np.linspace(0, MAX_SCORE, 6001)

Weighting = tuple[GenuineScores, int]


class LikelihoodRatioFuser(Fuser):
    name = "likelihood-ratio"

    def search_weight(self, curve: Curve, quality: float) -> float:
        """How far, in standard deviations of strangers' scores, a true pair is expected to stand out."""
        return float(np.sqrt(np.interp(quality, [0, 1], [curve.genuine.poor_mean, curve.genuine.good_mean])))

    def contributions(self, traits: Sequence[TraitScores]) -> Array:
        ratios = np.zeros((len(traits), len(traits[0].scores)))
        for row, trait, levels in zip(ratios, traits, _levels(traits), strict=True):
            for level in set(levels.tolist()) - {-1}:
                chosen = levels == level
                row[chosen] = np.interp(
                    trait.scores[chosen], _SCORES, _log_ratios((trait.curve.genuine, level))
                )
        return ratios

    def fuse(self, traits: Sequence[TraitScores]) -> Array:
        # A candidate with one trait keeps that trait's score.
        fused: Array = np.nan_to_num([trait.scores for trait in traits]).max(axis=0)
        if len(traits) == 1:
            return fused
        totals = self.contributions(traits).sum(axis=0)
        patterns, pattern_of = np.unique(_levels(traits).T, axis=0, return_inverse=True)
        for index, levels in enumerate(patterns.tolist()):
            present = tuple(
                (t.curve.genuine, level) for t, level in zip(traits, levels, strict=True) if level >= 0
            )
            if len(present) > 1:
                chosen = pattern_of == index
                fused[chosen] = np.interp(totals[chosen], *_sum_among_strangers(present))
        return fused


def _levels(traits: Sequence[TraitScores]) -> Array:
    """Traits x candidates: the quality's level, or -1 where the trait is absent."""
    scores, qualities = np.array([(trait.scores, trait.qualities) for trait in traits]).swapaxes(0, 1)
    levels = np.minimum(np.nan_to_num(qualities) * QUALITY_LEVELS, QUALITY_LEVELS - 1).astype(int)
    return np.where(np.isnan(scores), -1, levels)


@lru_cache(maxsize=256)
def _log_ratios(weighting: Weighting) -> Array:
    genuine, level = weighting
    return np.maximum.accumulate(genuine.log_ratio(_SCORES, (level + 0.5) / QUALITY_LEVELS))


@lru_cache(maxsize=4096)
def _sum_among_strangers(weightings: tuple[Weighting, ...]) -> tuple[Array, Array]:
    """Sums of log ratios, and -log10 of the share of strangers who reach each."""
    shares = -np.diff(10**-_SCORES, append=0)
    # Rounded up, so that the grid can only overstate the strangers.
    cells = [np.ceil(_log_ratios(weighting) / STEP).astype(int) for weighting in weightings]
    mass = reduce(np.convolve, (np.bincount(cell - cell[0], shares) for cell in cells))
    sums = (np.arange(len(mass)) + sum(cell[0] for cell in cells)) * STEP
    reached = np.maximum(np.cumsum(mass[::-1])[::-1], 1e-300)
    return sums, np.maximum(-np.log10(reached) - DEPENDENCE_MARGIN, 0)
