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


class Lookalikes:
    """One search as the captures are labelled and one with the sides swapped, which share the rate."""

    def __init__(
        self,
        store: Store,
        indexes: Indexes,
        pipeline: Pipeline,
        name: str,
        template_sets: Sequence[TemplateSet],
    ) -> None:
        swapped = [pipeline.mirrored(each) for each in template_sets]
        probes = [template_sets, swapped] if swapped != list(template_sets) else [template_sets]
        search = Identification(Query(0.5, max_candidates=MAX_CANDIDATES), indexes)
        decisions = [search.decide(pipeline, probe) for probe in probes]
        cleared = {name, *store.reviews.of_subject(pipeline.gallery, name, different=True)}
        found = sorted(
            (each for decision in decisions for each in decision.candidates), key=lambda each: each.score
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
