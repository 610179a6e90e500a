"""Verification, with each attempt counted against the claimed subject.

An attempt is whatever gets the stated rate to itself: a call, a stream, or one visit of a continuous
stream. It counts as a failure from its first look that doesn't match, so breaking off gains nothing.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from biomux.engine.questions import Comparison
from biomux.engine.recognition import Recognition
from biomux.engine.requests import Query, Streaming
from biomux.engine.results import Decision, Interim, Outcome
from biomux.engine.system import Sample, System
from biomux.evidence.thresholds import look_cost
from biomux.gallery.store import Store
from biomux.gallery.values import Gallery, Subject

Event = TypeVar("Event", bound=Interim | Decision)

_FIRST_LOOK_COSTS = (look_cost(0, final=True), look_cost(0, final=False))


class Claim:
    def __init__(self, query: Query, store: Store) -> None:
        self.query = query
        self._store = store
        self._counted_as = 0
        """Which failure in a row the attempt in progress stands as; 0 if it has not been counted."""

    def answer(self, system: System, samples: Sequence[Sample], cost: float) -> Decision:
        subject = self._subject(system.gallery)
        decision = Comparison(self.query, subject).answer(system, samples, cost)
        if cost in _FIRST_LOOK_COSTS:
            self._counted_as = 0
        if decision.outcome is not Outcome.UNUSABLE:
            self._settle(system.gallery, subject, matched=decision.outcome is Outcome.MATCH)
        return decision

    def count_spoof(self) -> None:
        gallery = self._store.galleries.get(self.query.gallery)
        self._settle(gallery, self._subject(gallery), matched=False)
        self._counted_as = 0

    def _subject(self, gallery: Gallery) -> Subject:
        return self._store.subjects.get(gallery, self.query.subject or "")

    def _settle(self, gallery: Gallery, subject: Subject, *, matched: bool) -> None:
        if not gallery.policy.skip_lockout and (matched or not self._counted_as):
            self._counted_as = self._store.lockout.settle(
                gallery.policy, subject.number, matched=matched, counted_as=self._counted_as
            )


class Verification(Recognition):
    """A spoof is refused before anything is compared, so it is counted here."""

    def __init__(
        self,
        current_system: Callable[[], System],
        claim: Claim,
        streaming: Streaming | None,
        make_token: Callable[[System, Sequence[Sample]], bytes] | None,
    ) -> None:
        super().__init__(current_system, claim, streaming, make_token)
        self._claim = claim

    def look(self) -> list[Interim | Decision]:
        return self._with_spoofs_counted(super().look())

    def finish(self) -> list[Decision]:
        return self._with_spoofs_counted(super().finish())

    def _with_spoofs_counted(self, events: list[Event]) -> list[Event]:
        for event in events:
            if isinstance(event, Decision) and event.outcome is Outcome.SPOOF:
                self._claim.count_spoof()
        return events
