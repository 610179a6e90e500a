"""Scores every pair among a set of takes, as `eval` and the accuracy monitor both need."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from biomux.engine.matching.comparison import FUSED, compare_with
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.sdk import Array
from biomux.storage.values import Subject

Take = Sequence[TemplateSet]
"""What one person presents at one time. Empty if it was unusable."""


def score_all_pairs(
    pipeline: Pipeline,
    takes: Sequence[Take],
    each: Callable[[Callable[[int], None], range], Iterable[None]] = map,
) -> dict[str, Array]:
    """By trait and fused: a matrix [reference, probe], filled for reference < probe, otherwise NaN.

    `each` runs a function on every probe's index, so a caller can add threads or a progress bar.
    """
    references = [
        Subject("", tuple(entry for template_set in take for entry in template_set.entries()))
        for take in takes
    ]
    traits = dict.fromkeys([FUSED, *(template_set.matcher.trait for take in takes for template_set in take)])
    scores = {trait: np.full((len(takes), len(takes)), np.nan, np.float32) for trait in traits}

    def score_probe(probe: int) -> None:
        if takes[probe]:
            comparison = compare_with(pipeline, takes[probe], references[:probe])
            scores[FUSED][:probe, probe] = comparison.fused
            for trait in comparison.traits:
                scores[trait.trait][:probe, probe] = trait.scores

    for _ in each(score_probe, range(1, len(takes))):
        pass
    return scores
