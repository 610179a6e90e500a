"""Who a probe is compared with, and the score that it needs: a search, a claim, or a given reference."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from biomux.engine.drift import Drift
from biomux.engine.judging import judge
from biomux.engine.requests import Query
from biomux.engine.results import Decision, Outcome
from biomux.engine.search import nominate
from biomux.engine.system import Sample, System
from biomux.engine.weighing import weigh
from biomux.errors import NotConfigured
from biomux.evidence.thresholds import threshold
from biomux.gallery.store import Store
from biomux.gallery.values import Subject


class Question(Protocol):
    @property
    def query(self) -> Query: ...

    def answer(self, system: System, samples: Sequence[Sample], cost: float) -> Decision: ...


class Search(NamedTuple):
    query: Query
    store: Store
    drift: Drift | None = None

    def answer(self, system: System, samples: Sequence[Sample], cost: float) -> Decision:
        replica, needed = (
            self.store.replica(system.gallery),
            threshold(self.query.rate, system.gallery.subject_count),
        )
        weighing = weigh(system, samples, nominate(system, replica, samples, self.query.max_candidates))
        outdated = _outdated(
            samples, [(i.trait, space) for space, i in list(replica.indexes.items()) if i.size]
        )
        if np.isnan(weighing.fused).all():
            _refuse_if_outdated(outdated)
            return Decision(
                Outcome.NO_MATCH, "NOBODY_ENROLLED", "Nobody is enrolled with this trait.", threshold=needed
            )
        if self.drift:
            self.drift.note(system.gallery, weighing.traits)
        return judge(system, self.query, samples, weighing, needed, cost)


class Comparison(NamedTuple):
    query: Query
    subject: Subject

    def answer(self, system: System, samples: Sequence[Sample], cost: float) -> Decision:
        weighing = weigh(system, samples, [self.subject])
        if np.isnan(weighing.fused[0]):
            _refuse_if_outdated(
                _outdated(samples, [(entry.trait, entry.space) for entry in self.subject.entries])
            )
            return Decision(
                Outcome.UNUSABLE,
                "NOTHING_TO_COMPARE",
                "Present a trait, and a side or finger, that was enrolled.",
            )
        return judge(system, self.query, samples, weighing, threshold(self.query.rate), cost)


class Claim(NamedTuple):
    query: Query
    store: Store

    def answer(self, system: System, samples: Sequence[Sample], cost: float) -> Decision:
        subject = self.store.subjects.get(system.gallery, self.query.subject or "")
        return Comparison(self.query, subject).answer(system, samples, cost)


def _outdated(samples: Sequence[Sample], held: Collection[tuple[str, str]]) -> list[str]:
    """The probe's traits that are also held in another space."""
    spaces = {sample.matcher.trait: sample.matcher.space for sample in samples}
    return sorted({trait for trait, space in held if spaces.get(trait, space) != space})


def _refuse_if_outdated(traits: Sequence[str]) -> None:
    if traits:
        raise NotConfigured(
            "SPACE_CHANGED",
            f"The enrolled {traits[0]} templates come from another model or extractor. Restore it, or enrol again.",
        )
