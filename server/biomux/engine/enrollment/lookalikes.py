"""Finds the other subjects who may be the same person, and words the evidence for a reviewer."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from math import log10

from biomux.engine.matching.deciders import SPACE_CHANGED, Identification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import MAX_CANDIDATES, Query
from biomux.engine.results import Candidate, Decision, PositionEvidence, TraitEvidence
from biomux.evidence.thresholds import threshold
from biomux.search.indexes import Indexes
from biomux.storage.store import Store
from biomux.storage.values import TEMPLATE_UNREADABLE

_FINGERS_IN_A_SLAP = 4


class Lookalikes:
    """Searches as the captures are labelled, with the sides swapped, and as if a slap were the other hand's.

    They share the rate.
    """

    def __init__(
        self,
        store: Store,
        indexes: Indexes,
        pipeline: Pipeline,
        name: str,
        template_sets: Sequence[TemplateSet],
    ) -> None:
        probes = [list(template_sets)]
        for as_slap in (False, True) if len(template_sets) >= _FINGERS_IN_A_SLAP else (False,):
            if (
                mixed_up := [pipeline.mirrored(each, as_slap=as_slap) for each in template_sets]
            ) not in probes:
                probes.append(mixed_up)
        search = Identification(Query(0.5, max_candidates=MAX_CANDIDATES), indexes)
        decisions = [search.decide(pipeline, probe) for probe in probes]
        cleared = {name, *store.reviews.of_subject(pipeline.gallery, name, different=True)}
        found = sorted(
            (_by_any_position(each) for decision in decisions for each in decision.candidates),
            key=lambda each: each.score,
        )
        self._best = {
            each.subject: replace(each, score=max(each.score - log10(len(probes)), 0))
            for each in found
            if each.subject not in cleared
        }
        self._gallery = pipeline.gallery
        self.incomplete: Decision | None = next(
            (each for each in decisions if each.reason_code in (SPACE_CHANGED, TEMPLATE_UNREADABLE)), None
        )
        """Says why, if some subjects could not be searched."""

    def at(self, rate: float) -> list[Candidate]:
        """The best first."""
        needed = threshold(rate, self._gallery.subject_count)
        return sorted(
            (each for each in self._best.values() if each.score >= needed), key=lambda each: -each.score
        )


def _by_any_position(candidate: Candidate) -> Candidate:
    """So that borrowed fingers don't drown out an own one. Half of the rate goes to the sum, and half to the parts."""
    alone = [each.score for trait in candidate.traits for each in trait.positions]
    if len(alone) < 2:
        return candidate
    return replace(candidate, score=max(candidate.score, max(alone) - log10(len(alone))) - log10(2))


def evidence_texts(candidates: Sequence[Candidate]) -> dict[str, str]:
    """By subject. The text itself has no id, which erasure would have to find."""
    return {
        each.subject: json.dumps([each.score, [asdict(trait) for trait in each.traits]])
        for each in candidates
    }


def candidate_of(subject: str, evidence: str) -> Candidate:
    score, traits = json.loads(evidence) if evidence else (0, [])
    return Candidate(
        subject,
        score,
        [
            TraitEvidence(**each | {"positions": [PositionEvidence(**at) for at in each["positions"]]})
            for each in traits
        ],
    )
