"""A replica's store and indexes in the test's own process, and subjects who are only a key."""

from contextlib import closing, contextmanager

import numpy as np

from biomux.sdk import Template, unit
from biomux.search.indexes import Indexes
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.store import Store
from biomux.storage.values import Entry

WIDTH = 48


@contextmanager
def replica(folder, **changes):
    settings = Settings(data_dir=folder, **changes)
    with closing(Database(settings)) as database:
        store = Store(database, settings)
        store.indexes = Indexes(store, settings)
        yield store


def key(seed):
    return unit(np.random.default_rng(seed).normal(size=WIDTH)).astype(np.float32)


def save(store, name, seed, gallery="g"):
    store.subjects.save(gallery, name, lambda *_: [Entry("t", "", "t/1", Template(key(seed), 1))])


def found(store, seed, gallery="g"):
    """Who has this key, both in the index and in their templates."""
    current = store.galleries.get(gallery)
    index = store.indexes.current(current)
    keys = index.spaces().get("t/1")
    numbers, cosines = keys.nearest(key(seed), "", 3) if keys else (np.zeros(0), np.zeros(0))
    subjects = index.subjects(current, numbers[cosines > 0.95].tolist())
    assert [each.entries[0].template.key @ key(seed) > 0.95 for each in subjects] == [True] * sum(
        cosines > 0.95
    )
    return [each.name for each in subjects]
