"""Who a probe is compared with, and the score that it needs: a search, or a given reference."""

from collections.abc import Collection, Sequence
from dataclasses import replace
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

SPACE_CHANGED = "SPACE_CHANGED"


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
            samples, [(i.trait, space) for space, i in replica.indexes.copy().items() if i.size]
        )
        if np.isnan(weighing.fused).all():
            _refuse_if_outdated(outdated)
            return Decision(
                Outcome.NO_MATCH, "NOBODY_ENROLLED", "Nobody is enrolled with this trait.", threshold=needed
            )
        if self.drift:
            self.drift.note(system.gallery, weighing.traits)
        decision = judge(system, self.query, samples, weighing, needed, cost)
        if outdated and decision.outcome is Outcome.NO_MATCH:  # it may be one of those who were left out
            reason = f"Some subjects could not be searched. They must enrol their {outdated[0]} again."
            return replace(decision, outcome=Outcome.UNUSABLE, reason_code=SPACE_CHANGED, reason=reason)
        return decision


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


def _outdated(samples: Sequence[Sample], held: Collection[tuple[str, str]]) -> list[str]:
    """The probe's traits that are also held in a space that the probe lacks."""
    traits, spaces = {s.matcher.trait for s in samples}, {s.matcher.space for s in samples}
    return sorted({trait for trait, space in held if trait in traits and space not in spaces})


def _refuse_if_outdated(traits: Sequence[str]) -> None:
    if traits:
        raise NotConfigured(
            SPACE_CHANGED,
            f"The enrolled {traits[0]} templates come from another model or extractor. "
            "Set previous_models_dir, or enrol again.",
        )
