"""Large galleries: a few real templates among made-up distractors, written straight into the SQL record."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from benchmarks import samples
from benchmarks.embedded import Embedded
from biomux.engine.matching.cohort import GalleryCohort
from biomux.engine.matching.deciders import Identification
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.requests import Query
from biomux.engine.results import Decision
from biomux.evaluation import scoring
from biomux.evaluation.datasets import Item
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.sdk import Array
from biomux.storage.details import Details
from biomux.storage.sql.galleries import advance
from biomux.storage.sql.schema import subjects
from biomux.storage.store import Store
from biomux.storage.values import Entry, Policy, Subject

GALLERY = "large"
DEFAULT_QUERY = Query(FALSE_POSITIVE_RATE, GALLERY)
BATCH = 5000

Labelled = list[tuple[Item, TemplateSet]]


def extracted(items: Sequence[Item]) -> Labelled:
    """Each usable capture, with its template."""
    acquired = scoring.acquire_all(samples.pipeline(), items)
    return [(item, each.take[0]) for item, each in zip(items, acquired, strict=True) if each.take]


def references_and_probes(found: Labelled) -> tuple[dict[str, TemplateSet], list[tuple[str, TemplateSet]]]:
    """Each subject's first capture, and all the others."""
    named = [(item.subject, sample) for item, sample in found]
    references = dict(reversed(named))
    return references, [(name, sample) for name, sample in named if sample is not references[name]]


def keys_of(found: Iterable[TemplateSet]) -> Array:
    return np.array([sample.templates[0].key for sample in found])


def keys_like(real: Array, count: int) -> Iterator[Array]:
    """Batches of unit vectors from the Gaussian that has the real keys' mean and covariance."""
    mean, random = real.mean(axis=0), np.random.default_rng(0)
    _, spreads, axes = np.linalg.svd((real - mean) / np.float32(len(real) ** 0.5), full_matrices=False)
    for start in range(0, count, BATCH):
        draws = random.standard_normal((min(BATCH, count - start), len(spreads)), np.float32)
        keys = mean + (draws * spreads) @ axes
        yield keys / np.linalg.norm(keys, axis=1, keepdims=True)


def distractors(donors: Sequence[TemplateSet], keys: Iterable[Array]) -> Iterator[tuple[str, Entry]]:
    """Each has a made-up key and a donor's features, so that it costs as much to load and compare."""
    entries = cycle(donor.entries()[0] for donor in donors)
    for number, (key, entry) in enumerate(zip(keys, entries, strict=False)):
        yield f"distractor-{number:08}", entry._replace(template=replace(entry.template, key=key))


def fill(
    store: Store,
    people: Iterable[tuple[str, Entry]],
    name: str = GALLERY,
    attributes_of: Callable[[int], dict[str, str]] = lambda _: {},
) -> None:
    """Makes the gallery that enrolling these one by one would, without a commit for each."""
    gallery, remaining = store.galleries.create(name, Policy(skip_liveness=True)), iter(people)
    while batch := list(islice(remaining, BATCH)):
        shared = {"gallery": gallery.uid, "create_time": time.time(), "enroll_time": time.time()}
        with store.database.writing() as connection:
            rows = [
                shared
                | {
                    "revision": revision,
                    **store.subjects.columns(
                        connection, gallery, Subject(who, (entry,), details=Details(attributes_of(revision)))
                    ),
                }
                for revision, (who, entry) in enumerate(batch, gallery.revision + 1)
            ]
            connection.execute(subjects.insert(), rows)
            advance(connection, gallery, len(rows), added=len(rows))
        gallery = store.galleries.get(name)


def search(embedded: Embedded, probe: TemplateSet, query: Query = DEFAULT_QUERY) -> Decision:
    """All of Identify after extraction."""
    cohort = GalleryCohort(embedded.indexes, embedded.store.subjects)
    return Identification(query, embedded.indexes, cohort).decide(
        embedded.engine.pipeline(query.gallery), [probe]
    )
