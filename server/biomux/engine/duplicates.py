"""Finds subjects who are one person, and merges them."""

from collections.abc import Sequence
from functools import partial

from biomux.engine.questions import Search
from biomux.engine.registering import other_people, within_limit
from biomux.engine.requests import Query
from biomux.engine.results import Candidate
from biomux.engine.spaces import matcher_of
from biomux.engine.system import Sample, System, same_capture
from biomux.engine.weighing import weigh
from biomux.errors import InvalidRequest, NotConfigured
from biomux.evidence.thresholds import FALSE_MATCH_RATE, threshold
from biomux.gallery.store import Store
from biomux.gallery.values import Entry, Subject
from biomux.sdk import Template

PROBE_TEMPLATES = 3
"""Of each trait and position, the best few: each costs a whole comparison."""


def duplicates_of(store: Store, system: System, query: Query, subject: Subject) -> list[Candidate] | None:
    """None if the subject has nothing to search with."""
    samples = [
        sample._replace(templates=sorted(sample.templates, key=lambda t: -t.quality)[:PROBE_TEMPLATES])
        for sample in _samples(system, subject.entries)
    ]
    return other_people(Search(query, store).answer(system, samples, 0), subject.name) if samples else None


def merge(store: Store, system: System, name: str, duplicate: str, request_id: str, *, force: bool) -> None:
    if name == duplicate:
        raise InvalidRequest("BAD_ARGUMENT", "Invalid request: a subject can't be merged with itself.")
    store.subjects.merge(system.gallery.name, name, duplicate, partial(_combined, system, force), request_id)
    store.replica(store.galleries.get(system.gallery.name))  # erases the duplicate from memory now


def _combined(system: System, force: bool, kept: Sequence[Entry], moved: Sequence[Entry]) -> list[Entry]:
    def alike(space: str, position: str) -> list[Template]:
        return [entry.template for entry in kept if (entry.space, entry.position) == (space, position)]

    samples = [] if force else _samples(system, moved)
    # With no trait and position in common the score is NaN, and the caller's word stands.
    if samples and weigh(system, samples, [Subject("", tuple(kept))]).fused[0] < threshold(FALSE_MATCH_RATE):
        raise NotConfigured(
            "SUBJECTS_DISAGREE", "The two subjects don't match. Set force to merge them anyway."
        )
    new = [e for e in moved if not any(same_capture(e.template, t) for t in alike(e.space, e.position))]
    return within_limit([*kept, *new])


def _samples(system: System, entries: Sequence[Entry]) -> list[Sample]:
    runs: dict[tuple[str, str, str], list[Template]] = {}
    for trait, position, space, template in entries:
        runs.setdefault((trait, position, space), []).append(template)
    return [
        Sample(matcher, position, templates)
        for (trait, position, space), templates in runs.items()
        if (matcher := matcher_of(system, trait, space))
    ]
