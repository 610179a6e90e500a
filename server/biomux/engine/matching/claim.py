"""Verification of an enrolled subject, with each attempt counted against them.

An attempt counts as a failure from its first look that doesn't match, so breaking off gains nothing.
"""

from collections.abc import Sequence

from biomux.engine.matching.attempt import Attempt
from biomux.engine.matching.cohort import GalleryCohort
from biomux.engine.matching.deciders import Verification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import Query
from biomux.engine.results import Decision, Outcome
from biomux.security.lockout import Lockout
from biomux.storage.store import Store
from biomux.storage.values import Gallery


class Claim(Verification):
    def __init__(self, query: Query, store: Store, lockout: Lockout, cohort: GalleryCohort) -> None:
        """An unknown subject is an error before any capture is looked at."""
        self.query = query
        self.cohort = cohort
        self._store = store
        self._lockout = lockout
        self._read(store.galleries.get(query.gallery))

    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        self._read(pipeline.gallery)
        return super().decide(pipeline, template_sets, cost)

    def settle(self, attempt: Attempt, outcome: Outcome) -> None:
        if outcome is Outcome.UNUSABLE:
            return
        if outcome is Outcome.SPOOF:  # it was refused before `decide`
            self._read(self._store.galleries.get(self.query.gallery))
        matched = outcome is Outcome.MATCH
        if not self._policy.skip_lockout and (matched or not attempt.failure_number):
            attempt.failure_number = self._lockout.settle(
                self._policy, self.subject.number, matched=matched, counted_as=attempt.failure_number
            )

    def _read(self, gallery: Gallery) -> None:
        self._policy = gallery.policy
        self.subject = self._store.subjects.get(gallery, self.query.subject or "")
