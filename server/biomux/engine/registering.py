"""Adds an enrolment's templates to the gallery, in one step that no other write can come between."""

from collections.abc import Sequence

from biomux.engine.agreement import accepted
from biomux.engine.questions import SPACE_CHANGED, Search
from biomux.engine.requests import Enrollee, Query
from biomux.engine.results import Candidate, Decision, EnrollOutcome, EnrollResult
from biomux.engine.spaces import is_current
from biomux.engine.system import Sample, System
from biomux.errors import NotConfigured
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.gallery.store import Store
from biomux.gallery.values import Entry, Gallery
from biomux.telemetry.metrics import timed

MAX_TEMPLATES = 200


class _Known(Exception):
    """Ends the transaction. Its argument is the subject who is the same person."""


def register(store: Store, system: System, enrollee: Enrollee, samples: Sequence[Sample]) -> EnrollResult:
    def revise(gallery: Gallery, held: tuple[Entry, ...]) -> list[Entry]:
        if gallery.uid != system.gallery.uid:
            raise NotConfigured("GALLERY_REPLACED", f"The gallery {gallery.name!r} was replaced meanwhile.")
        if enrollee.unless_known:
            _refuse_if_known(store, System(system.toolkit, gallery), enrollee.subject, samples)
        replaced = {(sample.matcher.trait, sample.position) for sample in samples if enrollee.replace}
        entries = [entry for entry in held if (entry.trait, entry.position) not in replaced]
        for sample in samples:
            alike = [
                e.template
                for e in entries
                if (e.space, e.position) == (sample.matcher.space, sample.position)
            ]
            entries += sample._replace(templates=accepted(system, sample, alike)).entries()
        # Templates of an earlier space have vouched for the new ones, where they could, and now give way.
        spaces = {(s.matcher.trait, s.position): s.matcher.space for s in samples if is_current(system, s)}
        return within_limit([e for e in entries if spaces.get((e.trait, e.position), e.space) == e.space])

    try:
        with timed("store"):
            store.subjects.save(enrollee.gallery, enrollee.subject, revise, enrollee.request_id)
    except _Known as known:
        return EnrollResult(
            EnrollOutcome.ALREADY_KNOWN, "ALREADY_KNOWN", "This person is already enrolled.", known.args[0]
        )
    return EnrollResult(EnrollOutcome.ENROLLED, subject=enrollee.subject)


def within_limit(entries: list[Entry]) -> list[Entry]:
    if len(entries) > MAX_TEMPLATES:
        raise NotConfigured(
            "TOO_MANY_TEMPLATES", f"A subject holds {MAX_TEMPLATES} templates at most. Use replace."
        )
    return entries


def other_people(decision: Decision, name: str) -> list[Candidate]:
    """The candidates who reach the threshold, but for the subject `name`."""
    needed = decision.threshold
    return [each for each in decision.candidates if each.subject != name and needed and each.score >= needed]


def _refuse_if_known(store: Store, system: System, name: str, samples: Sequence[Sample]) -> None:
    decision = Search(Query(FALSE_POSITIVE_RATE, max_candidates=2), store).answer(system, samples, 0)
    if known := other_people(decision, name):
        raise _Known(known[0].subject)
    if decision.reason_code == SPACE_CHANGED:
        raise NotConfigured(SPACE_CHANGED, decision.reason)
