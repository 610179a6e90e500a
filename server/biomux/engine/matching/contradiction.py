"""Finds the captures of a probe that speak against a subject whom the others match."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import gammainc

from biomux.engine.matching.comparison import PositionScores, trait_scores
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.storage.values import Subject

MOST_DOUBT = 0.01
"""A pair is good if at most this share of true pairs of its quality would stay below `AGREEMENT_SCORE`."""
LEAST_JOINT_QUALITY = 0.25
"""Below this, a fifth of owners' fingers score as a stranger's do. Above it, one in a hundred."""
POOR_WEIGHT = 0.5
CAPTURES_A_PARDON = 5
"""Of one trait. So of ten fingers, two may fail, by chance or from a scar."""


def contradicting(pipeline: Pipeline, probe: Sequence[TemplateSet], subject: Subject) -> list[TemplateSet]:
    """The captures that disagree, if they weigh as much as one good one beyond those that are pardoned."""
    # A voice may be the other side of a call, and a finger without a position may be one that was not enrolled.
    telling = [each for each in probe if not each.matcher.replayable and pipeline.names_its_source(each)]
    if len(probe) < 2 or not telling:
        return []
    # Each alone, whereas the decision's scores join the captures that show one finger or one face.
    rows = [
        trait_scores(pipeline, [each], [subject], lambda sent, entry: entry.position == sent.position)
        for each in telling
    ]
    compared = [row for row in rows if not np.isnan(row.scores[0])]
    counts, against = Counter(row.trait for row in compared), [row for row in compared if _disagrees(row)]
    confirmed = {row.trait for row in compared if row.position and not _disagrees(row)}
    dissent = sum(
        (1 if _is_good(row, subject, row.trait in confirmed) else POOR_WEIGHT)
        / (1 + counts[row.trait] // CAPTURES_A_PARDON)
        for row in against
    )
    return [row.probe[0] for row in against] if round(dissent, 6) >= 1 else []


def _disagrees(row: PositionScores) -> bool:
    return bool(row.scores[0] < AGREEMENT_SCORE)


def _is_good(row: PositionScores, subject: Subject, confirmed: bool) -> bool:
    """A hint excuses a capture, unless its trait is `confirmed` to work, by another finger or eye that agrees."""
    quality: float = row.qualities[0]
    if confirmed and (joint := _joint_quality(row.probe[0], subject)) >= LEAST_JOINT_QUALITY:
        quality = joint
    elif all(template.hints for template in row.probe[0].templates):
        return False
    genuine = row.curve.genuine
    mean = np.interp(quality, [0, 1], [genuine.poor_mean, genuine.good_mean])
    return bool(gammainc(genuine.shape, AGREEMENT_SCORE * genuine.shape / mean) <= MOST_DOUBT)


def _joint_quality(sent: TemplateSet, subject: Subject) -> float:
    """The geometric mean, since what two captures have in common goes with the product of what each shows."""
    held = [
        e.template for e in subject.entries if (e.space, e.position) == (sent.matcher.space, sent.position)
    ]
    return float(np.sqrt(np.prod([max(each.quality for each in side) for side in (sent.templates, held)])))
