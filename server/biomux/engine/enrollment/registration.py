"""Adds an enrollment's templates to the gallery, in one step that no other write can come between."""

from collections.abc import Sequence

from biomux.engine.enrollment.consistency import accepted
from biomux.engine.matching.deciders import SPACE_CHANGED, Identification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import Enrollee, Query
from biomux.engine.results import Candidate, Decision, EnrollOutcome, EnrollResult
from biomux.errors import Conflict, NotConfigured
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.search.indexes import Indexes
from biomux.storage.store import Store
from biomux.storage.values import TEMPLATE_UNREADABLE, Entry, Gallery
from biomux.telemetry.stages import timed

MAX_TEMPLATES = 200


class _Known(Exception):
    """Ends the transaction. Its argument is the subject who is the same person."""


def register(
    store: Store,
    indexes: Indexes,
    pipeline: Pipeline,
    enrollee: Enrollee,
    template_sets: Sequence[TemplateSet],
) -> EnrollResult:
    def revise(gallery: Gallery, held: tuple[Entry, ...]) -> list[Entry]:
        if gallery.uid != pipeline.gallery.uid:
            raise Conflict("GALLERY_REPLACED", f"The gallery {gallery.name!r} was replaced meanwhile.")
        if enrollee.unless_known:
            _refuse_if_known(indexes, pipeline.for_gallery(gallery), enrollee.subject, template_sets)
        replaced = {
            (template_set.matcher.trait, template_set.position)
            for template_set in template_sets
            if enrollee.replace
        }
        entries = [entry for entry in held if (entry.trait, entry.position) not in replaced]
        for template_set in template_sets:
            alike = [
                e.template
                for e in entries
                if (e.space, e.position) == (template_set.matcher.space, template_set.position)
            ]
            entries += template_set._replace(templates=accepted(pipeline, template_set, alike)).entries()
        # Templates of an earlier space have vouched for the new ones, where they could, and now give way.
        spaces = {
            (s.matcher.trait, s.position): s.matcher.space for s in template_sets if pipeline.is_current(s)
        }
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
        raise Conflict(
            "TOO_MANY_TEMPLATES", f"A subject holds {MAX_TEMPLATES} templates at most. Use replace."
        )
    return entries


def other_people(decision: Decision, name: str) -> list[Candidate]:
    """The candidates who reach the threshold, but for the subject `name`."""
    needed = decision.threshold
    return [each for each in decision.candidates if each.subject != name and needed and each.score >= needed]


def _refuse_if_known(
    indexes: Indexes, pipeline: Pipeline, name: str, template_sets: Sequence[TemplateSet]
) -> None:
    decision = Identification(Query(FALSE_POSITIVE_RATE, max_candidates=2), indexes).decide(
        pipeline, template_sets
    )
    if known := other_people(decision, name):
        raise _Known(known[0].subject)
    if decision.reason_code in (SPACE_CHANGED, TEMPLATE_UNREADABLE):
        raise NotConfigured(decision.reason_code, decision.reason)
