"""Finds the captures of a probe that speak clearly against a subject whom the others match."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import gammainc

from biomux.engine.matching.comparison import PositionScores, trait_scores
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.storage.values import Subject

MOST_DOUBT = 0.01
"""A capture is good if it has no hint, and at most this share of true pairs of its quality would disagree."""
TOLERATED_SHARE = 0.2
"""Of a trait's good captures. Among ten fingers, one or two may fail by chance."""


def contradicting(pipeline: Pipeline, probe: Sequence[TemplateSet], subject: Subject) -> list[TemplateSet]:
    """The good captures that disagree or, if most of three or more captures do, all of those."""
    # A voice may be the other side of a call, and a finger without a position may be one that was not enrolled.
    telling = [each for each in probe if not each.matcher.replayable and pipeline.names_its_source(each)]
    if len(probe) < 2 or not telling:
        return []
    rows = [
        trait_scores(pipeline, [each], [subject], lambda sent, entry: entry.position == sent.position)
        for each in telling
    ]
    compared = [row for row in rows if not np.isnan(row.scores[0])]
    against, good = [row for row in compared if _disagrees(row)], [row for row in compared if _is_good(row)]
    clearly = [row for row in good if _disagrees(row)]
    dissent, heard = (Counter(row.trait for row in each) for each in (clearly, good))
    if any(count > TOLERATED_SHARE * heard[trait] for trait, count in dissent.items()):
        return [row.probe[0] for row in clearly]
    return [row.probe[0] for row in against] if len(compared) > 2 and 2 * len(against) > len(compared) else []


def _disagrees(row: PositionScores) -> bool:
    return bool(row.scores[0] < AGREEMENT_SCORE)


def _is_good(row: PositionScores) -> bool:
    genuine = row.curve.genuine
    mean = np.interp(row.qualities[0], [0, 1], [genuine.poor_mean, genuine.good_mean])
    hinted = all(template.hints for template in row.probe[0].templates)
    return not hinted and bool(gammainc(genuine.shape, AGREEMENT_SCORE * genuine.shape / mean) <= MOST_DOUBT)
