"""One process's copy of a gallery: all keys, and the templates last used."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from cachetools import LRUCache

from biomux.search.catch_up import Changes, Progress, entries_to_index, is_in_step, next_changes
from biomux.search.memory.key_index import KeyIndex, compile_scans
from biomux.settings import Settings
from biomux.storage.sql.subjects import Subjects
from biomux.storage.store import Store
from biomux.storage.values import Entry, Gallery, Subject
from biomux.telemetry.stages import timed

PAGE = 2000
_OBJECT_BYTES = 600


class LocalIndex:
    needs_repair = False

    def __init__(self, record: Subjects, budget_bytes: int) -> None:
        self._record = record
        self._spaces: dict[str, KeyIndex] = {}
        self._progress = Progress()
        self._catching_up = threading.Lock()
        self._recent: LRUCache[int, Subject] = LRUCache(budget_bytes, _bytes_of)
        self._invalidations = 0
        self._recent_lock = threading.Lock()

    def catch_up(self, gallery: Gallery) -> None:
        if is_in_step([self._progress], gallery):
            return
        with timed("catch_up"), self._catching_up:
            while changes := next_changes(self._record, gallery, [self._progress], PAGE):
                self._apply(changes)
                self._progress = changes.reached._replace(
                    revision=max(self._progress.revision, changes.reached.revision)
                )

    def reload(self, gallery: Gallery, numbers: Sequence[int]) -> None:
        with self._catching_up:
            subjects = self._record.numbered(gallery, numbers)
            self._apply(Changes([0], self._progress.cursor, self._progress, numbers, subjects))

    def spaces(self) -> Mapping[str, KeyIndex]:
        return self._spaces.copy()

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        with self._recent_lock:
            invalidations = self._invalidations
            found = {number: self._recent[number] for number in numbers if number in self._recent}
        if len(found) < len(numbers):
            loaded = self._record.numbered(gallery, [number for number in numbers if number not in found])
            found |= {subject.number: subject for subject in loaded}
            with self._recent_lock:
                if invalidations == self._invalidations:  # otherwise these may be out of date already
                    self._remember(loaded)
        return [found[number] for number in numbers if number in found]

    def repair(self, gallery: Gallery) -> bool:
        """Memory loses nothing."""
        return True

    def erase(self) -> None:
        """Nothing is kept outside this process."""

    def _apply(self, changes: Changes) -> None:
        by_space: dict[str, list[tuple[int, Entry]]] = {space: [] for space in self._spaces}
        for subject in changes.subjects:
            for entry in entries_to_index(subject):
                by_space.setdefault(entry.space, []).append((subject.number, entry))
        for space, entries in by_space.items():
            index = self._spaces.get(space) or KeyIndex(entries[0][1].trait, len(entries[0][1].template.key))
            index.put(changes.numbers, entries)
            self._spaces[space] = index
        with self._recent_lock:
            self._invalidations += 1
            for number in changes.numbers:
                self._recent.pop(number, None)
            if self._recent.maxsize - self._recent.currsize > sum(map(_bytes_of, changes.subjects)):
                self._remember(changes.subjects)

    def _remember(self, subjects: Sequence[Subject]) -> None:
        for subject in subjects:
            with suppress(ValueError):  # larger than the whole cache
                if subject.entries:  # an unreadable row may be mended without a new revision
                    self._recent[subject.number] = subject


def local_indexes(store: Store, settings: Settings) -> Callable[[Gallery], LocalIndex]:
    compile_scans()
    return lambda _: LocalIndex(store.subjects, settings.template_cache_mb << 20)


def _bytes_of(subject: Subject) -> int:
    templates = (entry.template for entry in subject.entries)
    return sum(_OBJECT_BYTES + template.key.nbytes + len(template.features) for template in templates)
