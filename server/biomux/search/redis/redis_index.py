"""A gallery that is searched in Redis, so that no process holds it.

Whoever finds a shard behind brings it up to date. A search counts only if every shard, at the moment that
it answered, had reached the revision which the search read in SQL.
"""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from biomux.errors import NotConfigured, Unavailable
from biomux.sdk import Array
from biomux.search.catch_up import Changes, Diverged, next_changes, note_divergence, shard_of, shards_behind
from biomux.search.protocol import key_length_changed
from biomux.search.redis.shards import Kind, Listing, Shards, ShardState
from biomux.settings import Settings
from biomux.storage.redis.connection import RedisConnection
from biomux.storage.store import Store
from biomux.storage.values import Gallery, Subject, listed_position
from biomux.telemetry.metrics import SEARCH_LAG, SEARCH_REPAIRS, drop_series
from biomux.telemetry.stages import timed

TIMEOUT_SECONDS = 10.0
CHECK_SECONDS = 10.0
"""How long a vector that a failover brought back can stay in a gallery that nobody searches."""
PAGE = 200
"""Changes in one step. A node answers nothing else while it adds its share."""
MOST_LAG_IN_A_CALL = 1000
"""A call repairs this many revisions itself. More is left to `repair`, and the call is refused."""
_ATTEMPTS = 100
_LEAST_DEPTH = 8


class RedisIndex:
    def __init__(
        self, store: Store, settings: Settings, connection: RedisConnection, gallery: Gallery
    ) -> None:
        self._store, self._settings, self._connection = store, settings, connection
        self._gallery = gallery
        """The newest that any caller has read."""
        self._noting = threading.Lock()
        self._writing = threading.Lock()
        self._followed: Gallery | None = None
        """As it was when all shards were last found to have reached it."""
        self._kinds: dict[int, Collection[Kind]] = {}
        self._spaces: dict[str, ShardedSpace] = {}
        self._damaged = False
        """A call found more to repair than it could wait for."""
        self._next_check = 0.0

    @property
    def needs_repair(self) -> bool:
        return self._damaged or time.monotonic() >= self._next_check

    def catch_up(self, gallery: Gallery) -> None:
        """Only a search needs Redis, so only a search fails without it."""
        self._note(gallery)
        with suppress(Unavailable):
            self._follow()

    def reload(self, gallery: Gallery, numbers: Sequence[int]) -> None:
        shards = self._shards()
        for shard, state in enumerate(shards.states()):
            if own := [number for number in numbers if shard_of(number, shards.count) == shard]:
                found = self.subjects(gallery, own)
                shards.write(Changes([shard], state.progress.cursor, state.progress, own, found))
        self._mend(again=True)

    def spaces(self) -> Mapping[str, "ShardedSpace"]:
        """Raises rather than leave out one that has been enrolled."""
        self._follow()
        return self._spaces

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        return self._store.subjects.numbered(gallery, numbers)

    def repair(self, gallery: Gallery) -> bool:
        """Checks every shard, and takes one step for those behind. True if none is."""
        self._note(gallery)
        with self._writing:
            gallery, shards = self._gallery, self._shards()
            states = self._states(shards, gallery)
            if not self._step(shards, states, gallery):
                self._spaces, self._followed = self._spaces_of(states), gallery
                shards.put_off_expiry()
        SEARCH_LAG.labels(gallery.name).set(_lag(states, gallery))
        self._damaged, whole = _lag(states, gallery) > MOST_LAG_IN_A_CALL, not _behind(states, gallery)
        self._next_check = time.monotonic() + CHECK_SECONDS * whole
        return whole

    def erase(self) -> None:
        self._shards().erase()
        drop_series(SEARCH_LAG, self._gallery.name)

    def listings(self, kinds: Sequence[Kind], key: Array, depth: int) -> list[Listing]:
        gallery, shards = self._gallery, self._shards()
        for _ in range(_ATTEMPTS):
            states, listings = shards.search(kinds, key, depth, self._settings.search_effort)
            with suppress(Diverged):
                if not _behind(states, gallery) and not self._next_changes(states, gallery):
                    return listings
            self._mend(again=True)
        raise _rebuilding(gallery)

    def position_of(self, kind: Kind) -> str:
        """A set may have been named in format 1."""
        return listed_position(self._store.positions, kind.trait, kind.position) or ""

    def _shards(self) -> Shards:
        """Made anew each time, as the secret changes when a template key is retired."""
        uid, count = self._gallery.uid, self._settings.search_shards
        return Shards(self._connection, uid, count, self._store.vault.derive(f"search {uid}"), self._kinds)

    def _note(self, gallery: Gallery) -> None:
        with self._noting:
            if gallery.revision > self._gallery.revision:
                self._gallery = gallery
            elif _state_of(gallery) != _state_of(self._gallery):  # an earlier reading, or a restore
                head, _ = self._store.subjects.marks(gallery, ())
                self._gallery = replace(gallery, **head._asdict())

    def _is_following(self) -> bool:
        return self._followed is not None and _state_of(self._followed) == _state_of(self._gallery)

    def _follow(self) -> None:
        if not self._is_following():
            self._mend(again=False)

    def _mend(self, *, again: bool) -> None:
        if self._damaged or not self._writing.acquire(timeout=TIMEOUT_SECONDS):
            raise _rebuilding(self._gallery)
        try:
            if again or not self._is_following():
                with timed("catch_up"):
                    self._bring_up(self._gallery)
        finally:
            self._writing.release()

    def _bring_up(self, gallery: Gallery) -> None:
        shards = self._shards()
        states = self._states(shards, gallery)
        for _ in range(_ATTEMPTS):
            if _lag(states, gallery) > MOST_LAG_IN_A_CALL:
                break
            if not self._step(shards, states, gallery):
                self._spaces, self._followed = self._spaces_of(states), gallery
                return
        self._damaged = True
        raise _rebuilding(gallery)

    def _states(self, shards: Shards, gallery: Gallery) -> list[ShardState]:
        states, known = shards.states(), self._followed
        if known and any(each.progress.revision < min(known.revision, gallery.revision) for each in states):
            self._followed = None
            SEARCH_REPAIRS.inc()
        return states

    def _step(self, shards: Shards, states: list[ShardState], gallery: Gallery) -> bool:
        """Applies one page of changes, and updates `states`. False if none was needed."""
        try:
            if not any(state.foreign for state in states):
                if changes := self._next_changes(states, gallery):
                    for shard, state in shards.write(changes).items():
                        states[shard] = state
                return changes is not None
            self._store.subjects.check_key()  # or a swapped key file would have good shards erased
        except Diverged:
            note_divergence(self._store, gallery)
        shards.erase()
        states[:], self._followed = shards.states(), None
        return True

    def _next_changes(self, states: Sequence[ShardState], gallery: Gallery) -> Changes | None:
        return next_changes(self._store.subjects, gallery, [each.progress for each in states], PAGE)

    def _spaces_of(self, states: Sequence[ShardState]) -> dict[str, "ShardedSpace"]:
        by_space: dict[str, dict[Kind, int]] = {}
        for state in states:
            for kind, size in state.sizes.items():
                sizes = by_space.setdefault(kind.space, {})
                sizes[kind] = sizes.get(kind, 0) + size
        return {
            space: ShardedSpace(next(iter(sizes)).trait, sum(sizes.values()), list(sizes), len(states), self)
            for space, sizes in by_space.items()
        }


@dataclass(frozen=True)
class ShardedSpace:
    trait: str
    size: int
    kinds: Sequence[Kind]
    shards: int
    index: RedisIndex

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        if any(kind.width != len(key) for kind in self.kinds):
            raise key_length_changed(self.trait)
        kinds = [
            kind for kind in self.kinds if not position or self.index.position_of(kind) in ("", position)
        ]
        depth = _LEAST_DEPTH + 2 * count // self.shards
        while True:
            listings = self.index.listings(kinds, key, depth) if kinds else []
            # In rising order, so that each subject keeps their highest.
            cosines = dict(sorted((pair for each in listings for pair in each), key=lambda pair: pair[1]))
            best = sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]
            least = cosines[best[-1]] if len(best) == count else -np.inf
            if not any(len(each) == depth and each[-1][1] > least for each in listings):
                return np.array(best, np.int64), np.array([cosines[number] for number in best])
            depth *= 4  # a list was cut short while it was still among the best


def redis_indexes(store: Store, settings: Settings) -> Callable[[Gallery], RedisIndex]:
    if not settings.redis_url:
        raise NotConfigured("BAD_REDIS_URL", 'search = "redis" needs redis_url.')
    return partial(RedisIndex, store, settings, RedisConnection(settings, TIMEOUT_SECONDS))


def _state_of(gallery: Gallery) -> tuple[int, str]:
    return gallery.revision, gallery.mark


def _behind(states: Sequence[ShardState], gallery: Gallery) -> list[int]:
    return shards_behind([state.progress for state in states], gallery)


def _lag(states: Sequence[ShardState], gallery: Gallery) -> int:
    return max(0, gallery.revision - min(state.progress.cursor for state in states))


def _rebuilding(gallery: Gallery) -> Unavailable:
    return Unavailable(
        "SEARCH_REBUILDING", f"The search index of {gallery.name!r} is being rebuilt from the database."
    )
