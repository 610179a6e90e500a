"""Finds subjects who are one person, and merges them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from biomux.engine.enrollment.lookalikes import Lookalikes, evidence_texts
from biomux.engine.enrollment.registration import within_limit
from biomux.engine.matching.comparison import compare_with
from biomux.engine.matching.contradiction import contradicting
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
RELABEL_SCORE = 6.0
"""A person's two hands are more alike than strangers', so it takes more than a match."""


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
    if not force and duplicate in store.reviews.of_subject(pipeline.gallery, name, different=True):
        raise Conflict(
            "SUBJECTS_DISAGREE", "The two were marked as different people. Set force to merge them anyway."
        )
    store.subjects.merge(
        pipeline.gallery.name, name, duplicate, partial(_combined, pipeline, force), request_id
    )


def _combined(pipeline: Pipeline, force: bool, kept: Sequence[Entry], moved: Sequence[Entry]) -> list[Entry]:
    def alike(space: str, position: str) -> list[Template]:
        return [entry.template for entry in kept if (entry.space, entry.position) == (space, position)]

    subject = Subject("", tuple(kept))
    for trait in {entry.trait for entry in moved}:
        moved = _on_the_same_sides(pipeline, subject, moved, trait)
    if not force and (template_sets := _template_sets(pipeline, moved)):
        # With no trait and position in common the score is NaN, and the caller's word stands.
        score = compare_with(pipeline, template_sets, [subject]).fused[0]
        if score < threshold(FALSE_MATCH_RATE) or contradicting(pipeline, template_sets, subject):
            raise Conflict(
                "SUBJECTS_DISAGREE", "The two subjects don't match. Set force to merge them anyway."
            )
    new = [e for e in moved if not any(same_capture(e.template, t) for t in alike(e.space, e.position))]
    return within_limit([*kept, *new])


def _on_the_same_sides(pipeline: Pipeline, kept: Subject, moved: Sequence[Entry], trait: str) -> list[Entry]:
    """Relabels one trait of `moved`, if it matches the subject who stays better with its sides mixed up."""
    own = _template_sets(pipeline, [entry for entry in moved if entry.trait == trait])
    if not any(each.position for each in own):
        return list(moved)
    readings = [own, *([pipeline.mirrored(each, as_slap=slap) for each in own] for slap in (False, True))]
    scores = np.nan_to_num([compare_with(pipeline, each, [kept]).fused[0] for each in readings])
    best = readings[int(scores.argmax())] if scores.max() >= RELABEL_SCORE else own
    labels = {old.position: new.position for old, new in zip(own, best, strict=True)}
    return [e._replace(position=labels.get(e.position, e.position)) if e.trait == trait else e for e in moved]


def _template_sets(pipeline: Pipeline, entries: Sequence[Entry]) -> list[TemplateSet]:
    runs: dict[tuple[str, str, str], list[Template]] = {}
    for trait, position, space, template, *_ in entries:
        runs.setdefault((trait, position, space), []).append(template)
    return [
        TemplateSet(matcher, position, templates)
        for (trait, position, space), templates in runs.items()
        if (matcher := pipeline.matcher_of_space(trait, space))
    ]
