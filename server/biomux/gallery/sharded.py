"""A gallery that is searched in Redis, so that no process holds it. SQL stays the truth.

Whoever finds a shard behind brings it up to date. A search counts only if every shard, at the moment that
it answered, had reached the revision which the search read in SQL.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from biomux.errors import NotConfigured, Unavailable
from biomux.gallery.database import Database
from biomux.gallery.history import changes_after, drawn_numbers
from biomux.gallery.shards import Kind, Listing, Shards, State
from biomux.gallery.subjects import Subjects
from biomux.gallery.values import Gallery, Subject
from biomux.sdk import Array
from biomux.telemetry.metrics import SEARCH_LAG, SEARCH_REPAIRS, timed

TIMEOUT_SECONDS = 10.0
PAGE = 200
"""Changes a step. A node answers nothing else while it adds its share."""
MOST_LAG_IN_A_CALL = 1000
"""A call repairs this many revisions itself. More is left to `repair`, and the call is refused."""
_ATTEMPTS = 100
_LEAST_DEPTH = 8


class ShardedReplica:
    def __init__(
        self,
        database: Database,
        record: Subjects,
        shards: Callable[[], Shards],
        gallery: Gallery,
        effort: int,
    ) -> None:
        self._database, self._record, self._shards, self._effort = database, record, shards, effort
        self._gallery = gallery
        """The newest that any caller has read."""
        self._noting = threading.Lock()
        self._writing = threading.Lock()
        self._revision = 0
        self._indexes: dict[str, ShardedIndex] = {}
        self.damaged = False
        """A call found more to repair than it could wait for."""

    @property
    def indexes(self) -> dict[str, "ShardedIndex"]:
        """By space. Raises rather than leave out one that has been enrolled."""
        self._follow(self._gallery)
        return self._indexes

    def catch_up(self, gallery: Gallery) -> None:
        """Only a search needs Redis, so only a search fails without it."""
        self._note(gallery)
        with suppress(Unavailable):
            self._follow(gallery)

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        """Those that still exist, in this order."""
        found = {subject.number: subject for subject in self._record.numbered(gallery, numbers)}
        return [found[number] for number in numbers if number in found]

    def sample(self, gallery: Gallery, count: int, seed: int) -> list[Subject]:
        return self.subjects(gallery, drawn_numbers(self._database, gallery, count, seed))

    def repair(self, gallery: Gallery) -> bool:
        """Checks every shard, and takes one step for those behind. True if none is."""
        self._note(gallery)
        shards, known = self._shards(), self._revision
        states = shards.states()
        if _behind(states, gallery):
            self._count_losses(states, known)
            with self._writing:
                self._step(shards, states, gallery)
        elif gallery.revision:
            shards.write(range(shards.count), (states[0].cursor,) * 2, 0)  # puts off their expiry
        SEARCH_LAG.labels(gallery.name).set(_lag(states, gallery))
        self.damaged = _lag(states, gallery) > MOST_LAG_IN_A_CALL
        return not _behind(states, gallery)

    def erase(self) -> None:
        self._shards().erase()
        SEARCH_LAG.labels(self._gallery.name).set(0)

    def listings(self, kinds: Sequence[Kind], key: Array, depth: int) -> list[Listing]:
        gallery, shards = self._gallery, self._shards()
        for _ in range(_ATTEMPTS):
            states, listings = shards.search(kinds, key, depth, self._effort)
            if not _behind(states, gallery):
                return listings
            self._mend(gallery, again=True)
        raise _rebuilding(gallery)

    def _note(self, gallery: Gallery) -> None:
        with self._noting:
            if gallery.revision > self._gallery.revision:
                self._gallery = gallery

    def _follow(self, gallery: Gallery) -> None:
        if self._revision < gallery.revision:
            self._mend(gallery, again=False)

    def _mend(self, gallery: Gallery, *, again: bool) -> None:
        if self.damaged or not self._writing.acquire(timeout=TIMEOUT_SECONDS):
            raise _rebuilding(gallery)
        try:
            if again or self._revision < gallery.revision:
                with timed("catch_up"):
                    self._bring_up(self._gallery)
        finally:
            self._writing.release()

    def _bring_up(self, gallery: Gallery) -> None:
        shards = self._shards()
        states = shards.states()
        self._count_losses(states, self._revision)
        for _ in range(_ATTEMPTS):
            if not _behind(states, gallery):
                self._indexes, self._revision = self._indexes_of(states, shards.count), gallery.revision
                return
            if _lag(states, gallery) > MOST_LAG_IN_A_CALL:
                break
            self._step(shards, states, gallery)
        self.damaged = True
        raise _rebuilding(gallery)

    def _count_losses(self, states: Sequence[State], known: int) -> None:
        """`known` is a revision that all had reached before `states` were read."""
        if any(state.revision < known for state in states):
            self._revision = 0
            SEARCH_REPAIRS.inc()

    def _step(self, shards: Shards, states: list[State], gallery: Gallery) -> None:
        """Gives the next page of changes to the shards that are furthest behind, and updates `states`."""
        if any(state.foreign for state in states):
            shards.erase()
            states[:] = shards.states()
            return
        behind = _behind(states, gallery)
        cursor = min(states[shard].cursor for shard in behind)
        group = [shard for shard in behind if states[shard].cursor == cursor]
        changes = changes_after(self._database, gallery, cursor, group, shards.count, PAGE)
        # Until the last page, someone enrolled long ago and rewritten lately may be missing.
        revision = gallery.revision if len(changes) < PAGE else 0
        end = max(cursor, revision, *(changed_at for changed_at, _ in changes))
        numbers = [number for _, number in changes]
        written = shards.write(
            group, (cursor, end), revision, numbers, self._record.numbered(gallery, numbers)
        )
        for shard, state in written.items():
            states[shard] = state

    def _indexes_of(self, states: Sequence[State], count: int) -> dict[str, "ShardedIndex"]:
        by_space: dict[str, dict[Kind, int]] = {}
        for state in states:
            for kind, size in state.sizes.items():
                sizes = by_space.setdefault(kind.space, {})
                sizes[kind] = sizes.get(kind, 0) + size
        return {
            space: ShardedIndex(next(iter(sizes)).trait, sum(sizes.values()), list(sizes), count, self)
            for space, sizes in by_space.items()
        }


@dataclass(frozen=True)
class ShardedIndex:
    """The keys of one space."""

    trait: str
    size: int
    kinds: Sequence[Kind]
    shards: int
    replica: ShardedReplica

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        """Up to `count` subjects, the nearest first, and the cosine of each one's nearest key."""
        if any(kind.width != len(key) for kind in self.kinds):
            raise NotConfigured(
                "KEY_CHANGED", f"The {self.trait} plugin changed its key's length but not its space."
            )
        kinds = [kind for kind in self.kinds if not position or kind.position in ("", position)]
        depth = _LEAST_DEPTH + 2 * count // self.shards
        while True:
            listings = self.replica.listings(kinds, key, depth) if kinds else []
            # In rising order, so that each subject keeps their highest.
            cosines = dict(sorted((pair for each in listings for pair in each), key=lambda pair: pair[1]))
            best = sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]
            least = cosines[best[-1]] if len(best) == count else -np.inf
            if not any(len(each) == depth and each[-1][1] > least for each in listings):
                return np.array(best, np.int64), np.array([cosines[number] for number in best])
            depth *= 4  # a list was cut short while it was still among the best


def _behind(states: Sequence[State], gallery: Gallery) -> list[int]:
    return [shard for shard, state in enumerate(states) if state.revision < gallery.revision]


def _lag(states: Sequence[State], gallery: Gallery) -> int:
    return max(0, gallery.revision - min(state.cursor for state in states))


def _rebuilding(gallery: Gallery) -> Unavailable:
    return Unavailable(
        "SEARCH_REBUILDING", f"The search index of {gallery.name!r} is being rebuilt from the database."
    )
