"""Checks a would-be match against the gallery's other subjects.

A probe or a reference that resembles several of them shares something with them besides the trait, such as
a dirty sensor or a population that the curve doesn't know. Its scores are lowered by that much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biomux.engine.matching.comparison import ComparisonScores, fuse, trait_scores
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, same_capture
from biomux.errors import Unavailable
from biomux.evidence.cohort import RANKS, cohort_shift, shifted
from biomux.sdk import Curve
from biomux.search.indexes import Indexes
from biomux.storage.sql.subjects import Subjects
from biomux.storage.values import Subject
from biomux.telemetry.stages import timed

COHORT_SIZE = RANKS[-1]
SECOND_ID_SCORE = 10.0
"""One who scores this is the same person under another id, and no part of the cohort."""


@dataclass(frozen=True)
class GalleryCohort:
    indexes: Indexes
    record: Subjects

    def normalised(self, pipeline: Pipeline, comparison: ComparisonScores, needed: float) -> ComparisonScores:
        """Checks the best candidate until it has been checked or is below `needed`. No score ever rises."""
        # A bundle's true pairs score so near to strangers that a chance shift would lose them.
        if pipeline.feature_fuser or pipeline.gallery.subject_count <= RANKS[0]:
            return comparison
        raw, checked = comparison.positions, set[int]()
        shifts = np.zeros((len(raw), len(comparison.subjects)))
        while True:
            best = int(np.nanargmax(comparison.fused))
            if best in checked or comparison.fused[best] < needed:
                return comparison
            checked.add(best)
            candidate = comparison.subjects[best]
            with timed("cohort"):
                for row, trait in zip(shifts, raw, strict=True):
                    if trait.scores[best] > 0:
                        of_probe, of_reference = self._shifts(pipeline, trait.curve, trait.probe, candidate)
                        np.maximum(row, of_probe, out=row)
                        row[best] = max(row[best], of_reference)
            if shifts.any():
                lowered = [
                    replace(t, scores=shifted(t.curve, t.scores, row))
                    for t, row in zip(raw, shifts, strict=True)
                ]
                comparison = fuse(pipeline, comparison.subjects, lowered)

    def _shifts(
        self, pipeline: Pipeline, curve: Curve, probe: Sequence[TemplateSet], candidate: Subject
    ) -> tuple[float, float]:
        """For the probe, and for the candidate's template that it matched best."""
        sides = _closest_pair(pipeline, probe, candidate)
        if _holds_copy(candidate, sides[0]):  # the enrolled capture itself is no stranger's
            return 0, 0
        others, population = self._neighbours(pipeline, sides[1], candidate)
        others = [each for each in others if not _holds_copy(each, sides[1])]
        scores = np.array([trait_scores(pipeline, [side], others).scores for side in sides])
        of_probe, of_reference = scores[:, (scores < SECOND_ID_SCORE).all(axis=0)]
        return cohort_shift(curve, of_probe, population), cohort_shift(curve, of_reference, population)

    def _neighbours(
        self, pipeline: Pipeline, reference: TemplateSet, candidate: Subject
    ) -> tuple[list[Subject], int]:
        """The other subjects who are nearest to the reference by key, and among how many, or 0 if among no more."""
        gallery = pipeline.gallery
        try:
            index = self.indexes.current(gallery)
            if not (keys := index.spaces().get(reference.matcher.space)):
                return [], 0
            numbers, _ = keys.nearest(reference.templates[0].key, reference.position, COHORT_SIZE + 1)
            found = index.subjects(gallery, numbers.tolist())
            # If fewer are listed than were asked for, they are all who can be compared.
            population = min(keys.size, gallery.subject_count) - 1 if len(numbers) > COHORT_SIZE else 0
        except Unavailable:  # a verification must outlast the search's outage
            found, population = self.record.random(gallery, COHORT_SIZE + 1, candidate.number), 0
        return [each for each in found if each.number != candidate.number], population


def _holds_copy(subject: Subject, of: TemplateSet) -> bool:
    own = (entry.template for entry in subject.entries if entry.space == of.matcher.space)
    return any(same_capture(template, of.templates[0]) for template in own)


def _closest_pair(
    pipeline: Pipeline, probe: Sequence[TemplateSet], candidate: Subject
) -> tuple[TemplateSet, TemplateSet]:
    pairs = [
        (part, entry)
        for part in probe
        for entry in candidate.entries
        if entry.comparable(part.matcher.space, part.position)
    ]
    if len(pairs) > 1:
        pairs.sort(key=lambda pair: -trait_scores(pipeline, pair[:1], [Subject("", pair[1:])]).scores[0])
    part, entry = pairs[0]
    return part, TemplateSet(part.matcher, entry.position, [entry.template])
