"""Adds an enrollment's templates to the gallery, in one step that no other write can come between."""

import time
from collections.abc import Sequence
from dataclasses import replace

from biomux.engine.enrollment.consistency import accepted, require_link_to_unplaced
from biomux.engine.enrollment.lookalikes import Lookalikes, candidate_of, evidence_texts
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import Enrollee, Expectation
from biomux.engine.results import Candidate, EnrollOutcome, EnrollResult
from biomux.errors import AlreadyExists, Conflict, NotConfigured, NotFound
from biomux.names import plain, subject_id
from biomux.search.indexes import Indexes
from biomux.storage.sql.reviews import queue_reviews
from biomux.storage.store import Store
from biomux.storage.values import Entry, Gallery
from biomux.telemetry.stages import timed

MAX_TEMPLATES = 200
_KNOWN = EnrollResult(EnrollOutcome.ALREADY_KNOWN, "ALREADY_KNOWN", "This person is already enrolled.")


class _Known(Exception):
    """Ends the transaction. Its arguments are the candidates who are the same person."""


def register(
    store: Store,
    indexes: Indexes,
    pipeline: Pipeline,
    enrollee: Enrollee,
    template_sets: Sequence[TemplateSet],
) -> EnrollResult:
    name, doubtful = enrollee.subject, list[Candidate]()

    def revise(gallery: Gallery, held: tuple[Entry, ...]) -> list[Entry]:
        if gallery.uid != pipeline.gallery.uid:
            raise Conflict("GALLERY_REPLACED", f"The gallery {gallery.name!r} was replaced meanwhile.")
        _check_expectation(enrollee, exists=bool(held))
        if not held:  # invisible characters must not hide that a new id is empty, or ends in a space
            subject_id(plain(name))
        if enrollee.unless_known or gallery.policy.review_rate:
            found = Lookalikes(store, indexes, pipeline.for_gallery(gallery), name, template_sets)
            if enrollee.unless_known and (known := found.at(enrollee.false_positive_rate)):
                raise _Known(*known)
            if enrollee.unless_known and found.incomplete:
                raise NotConfigured(found.incomplete.reason_code, found.incomplete.reason)
            doubtful.extend(found.at(gallery.policy.review_rate) if gallery.policy.review_rate else ())
        if not (enrollee.replace or enrollee.expect is Expectation.EXISTING):
            require_link_to_unplaced(pipeline, held, template_sets)
        return _with_new(pipeline, held, template_sets, replacing=enrollee.replace)

    try:
        with timed("store"):
            created = store.subjects.save(
                enrollee.gallery,
                name,
                revise,
                enrollee.request_id,
                lambda connection, gallery, number: queue_reviews(
                    connection, gallery, number, evidence_texts(doubtful)
                ),
                enrollee.details,
            )
    except _Known as known:
        return replace(_KNOWN, subject=known.args[0].subject, candidates=known.args)
    # Read back, so that a repeated request gets the same reply.
    waiting = (
        store.reviews.of_subject(pipeline.gallery, name, different=False)
        if pipeline.gallery.policy.review_rate
        else {}
    )
    candidates = sorted((candidate_of(*each) for each in waiting.items()), key=lambda each: -each.score)
    return EnrollResult(
        EnrollOutcome.ENROLLED, subject=name, created=created, candidates=candidates, in_review=bool(waiting)
    )


def within_limit(entries: list[Entry]) -> list[Entry]:
    if len(entries) > MAX_TEMPLATES:
        raise Conflict(
            "TOO_MANY_TEMPLATES", f"A subject holds {MAX_TEMPLATES} templates at most. Use replace."
        )
    return entries


def _check_expectation(enrollee: Enrollee, *, exists: bool) -> None:
    if exists and enrollee.expect is Expectation.NEW:
        raise AlreadyExists("SUBJECT_EXISTS", f"The id {enrollee.subject!r} is taken.")
    if not exists and enrollee.expect is Expectation.EXISTING:
        raise NotFound(
            "SUBJECT_NOT_FOUND", f"The gallery {enrollee.gallery!r} has no subject {enrollee.subject!r}."
        )


def _with_new(
    pipeline: Pipeline, held: Sequence[Entry], template_sets: Sequence[TemplateSet], *, replacing: bool
) -> list[Entry]:
    replaced = {(each.matcher.trait, each.position) for each in template_sets if replacing}
    entries = [each for each in held if each.former_position or (each.trait, each.position) not in replaced]
    kept, now = len(entries), time.time()
    # Those with a position first, since one without must match what is there.
    for each in sorted(template_sets, key=lambda each: not each.position):
        own = [entry for entry in entries if entry.space == each.matcher.space]
        alike = [entry.template for entry in own if entry.position == each.position or not each.position]
        taken = any(entry.space == each.matcher.space for entry in entries[:kept])
        entries += each._replace(templates=accepted(pipeline, each, alike, taken=taken)).entries(now)
    # Templates of an earlier space have vouched for the new ones, where they could, and now give way.
    spaces = {(s.matcher.trait, s.position): s.matcher.space for s in template_sets if pipeline.is_current(s)}
    return within_limit([e for e in entries if spaces.get((e.trait, e.position), e.space) == e.space])
