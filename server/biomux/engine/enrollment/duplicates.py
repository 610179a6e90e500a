"""Finds subjects who are one person, and merges them."""

from collections.abc import Sequence
from functools import partial

from biomux.engine.enrollment.lookalikes import Lookalikes, evidence_texts
from biomux.engine.enrollment.registration import within_limit
from biomux.engine.matching.comparison import compare_with
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, same_capture
from biomux.engine.results import Candidate
from biomux.errors import Conflict, InvalidRequest
from biomux.evidence.thresholds import FALSE_MATCH_RATE, threshold
from biomux.sdk import Template
from biomux.search.indexes import Indexes
from biomux.storage.store import Store
from biomux.storage.values import Entry, Subject

PROBE_TEMPLATES = 3
"""Of each trait and position, the best few: each costs a whole comparison."""


def duplicates_of(
    store: Store, indexes: Indexes, pipeline: Pipeline, rate: float, subject: Subject
) -> list[Candidate] | None:
    """None if the subject has nothing to search with. In a gallery with a review band, the pairs are queued too."""
    template_sets = [
        each._replace(templates=sorted(each.templates, key=lambda t: -t.quality)[:PROBE_TEMPLATES])
        for each in _template_sets(pipeline, subject.entries)
    ]
    if not template_sets:
        return None
    found, gallery = Lookalikes(store, indexes, pipeline, subject.name, template_sets), pipeline.gallery
    if gallery.policy.review_rate and (doubtful := found.at(max(rate, gallery.policy.review_rate))):
        store.reviews.queue(gallery.name, subject.name, evidence_texts(doubtful))
    return found.at(rate)


def merge(
    store: Store, pipeline: Pipeline, name: str, duplicate: str, request_id: str, *, force: bool
) -> None:
    if name == duplicate:
        raise InvalidRequest("BAD_ARGUMENT", "Invalid request: a subject can't be merged with itself.")
    store.subjects.merge(
        pipeline.gallery.name, name, duplicate, partial(_combined, pipeline, force), request_id
    )


def _combined(pipeline: Pipeline, force: bool, kept: Sequence[Entry], moved: Sequence[Entry]) -> list[Entry]:
    def alike(space: str, position: str) -> list[Template]:
        return [entry.template for entry in kept if (entry.space, entry.position) == (space, position)]

    if template_sets := _template_sets(pipeline, moved):
        score, swapped = (
            compare_with(pipeline, probe, [Subject("", tuple(kept))]).fused[0]
            for probe in (template_sets, [pipeline.mirrored(each) for each in template_sets])
        )
        if (
            swapped >= threshold(FALSE_MATCH_RATE) and not score >= swapped
        ):  # the sides go by the one who stays
            score, moved = (
                swapped,
                [each._replace(position=pipeline.other_side(each.trait, each.position)) for each in moved],
            )
        # With no trait and position in common the score is NaN, and the caller's word stands.
        if score < threshold(FALSE_MATCH_RATE) and not force:
            raise Conflict(
                "SUBJECTS_DISAGREE", "The two subjects don't match. Set force to merge them anyway."
            )
    new = [e for e in moved if not any(same_capture(e.template, t) for t in alike(e.space, e.position))]
    return within_limit([*kept, *new])


def _template_sets(pipeline: Pipeline, entries: Sequence[Entry]) -> list[TemplateSet]:
    runs: dict[tuple[str, str, str], list[Template]] = {}
    for trait, position, space, template, *_ in entries:
        runs.setdefault((trait, position, space), []).append(template)
    return [
        TemplateSet(matcher, position, templates)
        for (trait, position, space), templates in runs.items()
        if (matcher := pipeline.matcher_of_space(trait, space))
    ]
