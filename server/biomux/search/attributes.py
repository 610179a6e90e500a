"""Finds the subjects who have given attributes. SQL can't, since it holds them encrypted."""

import threading
from collections.abc import Mapping

import numpy as np

from biomux.sdk import Array
from biomux.search.catch_up import Changes, Diverged, Progress, next_changes
from biomux.storage.details import terms
from biomux.storage.sql.subjects import PAGE, Subjects
from biomux.storage.values import Gallery
from biomux.telemetry.stages import timed


class AttributeIndex:
    """One gallery's, in memory: a subject's number and a hash for each attribute. It fills when it is first asked."""

    def __init__(self, record: Subjects) -> None:
        self._record = record
        self._turn = threading.Lock()
        self._clear()

    def having(self, gallery: Gallery, wanted: Mapping[str, str]) -> Array:
        """Their numbers, in order."""
        with self._turn, timed("filter"):
            try:
                self._catch_up(gallery)
            except Diverged:
                self._clear()
                self._catch_up(gallery)
            found = np.concatenate([self._numbers[self._hashes == hash(term)] for term in terms(wanted)])
        numbers, counts = np.unique(found, return_counts=True)
        having: Array = numbers[counts == len(terms(wanted))]
        return having

    def _clear(self) -> None:
        self._progress = Progress()
        self._numbers, self._hashes = np.zeros((2, 0), np.int64)

    def _catch_up(self, gallery: Gallery) -> None:
        while changes := next_changes(self._record, gallery, [self._progress], PAGE):
            self._apply(changes)
            self._progress = changes.reached

    def _apply(self, changes: Changes) -> None:
        rows = [
            (each.number, hash(term)) for each in changes.subjects for term in terms(each.details.attributes)
        ]
        numbers, hashes = np.array(rows, np.int64).reshape(-1, 2).T
        kept = ~np.isin(self._numbers, changes.numbers)
        self._numbers = np.concatenate([self._numbers[kept], numbers])
        self._hashes = np.concatenate([self._hashes[kept], hashes])
