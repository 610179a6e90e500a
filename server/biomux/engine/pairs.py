"""Scores every pair among a set of takes, as `eval` and the gallery watch both need."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from biomux.engine.feedback import FUSED
from biomux.engine.system import Sample, System
from biomux.engine.weighing import weigh
from biomux.gallery.values import Subject
from biomux.sdk import Array

Take = Sequence[Sample]
"""What one person presents at one time. Empty if it was unusable."""


def score_all_pairs(
    system: System,
    takes: Sequence[Take],
    each: Callable[[Callable[[int], None], range], Iterable[None]] = map,
) -> dict[str, Array]:
    """By trait and fused: a matrix [reference, probe], filled for reference < probe, otherwise NaN.

    `each` runs a function on every probe's index, so a caller can add threads or a progress bar.
    """
    references = [
        Subject("", tuple(entry for sample in take for entry in sample.entries())) for take in takes
    ]
    traits = dict.fromkeys([FUSED, *(sample.matcher.trait for take in takes for sample in take)])
    scores = {trait: np.full((len(takes), len(takes)), np.nan, np.float32) for trait in traits}

    def score_probe(probe: int) -> None:
        if takes[probe]:
            weighing = weigh(system, takes[probe], references[:probe])
            scores[FUSED][:probe, probe] = weighing.fused
            for trait in weighing.traits:
                scores[trait.trait][:probe, probe] = trait.scores

    for _ in each(score_probe, range(1, len(takes))):
        pass
    return scores
