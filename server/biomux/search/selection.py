"""Searches only some of a gallery's subjects, on any back end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from biomux.sdk import Array
from biomux.search.protocol import Searchable, SpaceIndex
from biomux.storage.values import Entry, Gallery, Subject

FEW = 500
"""Up to this many are read, and their keys compared directly. More are picked out of a deeper search."""
_MARGIN = 2


class Selection:
    def __init__(self, index: Searchable, gallery: Gallery, numbers: Array) -> None:
        self._index = index
        self._spaces: dict[str, SpaceIndex]
        if len(numbers) > FEW:
            share = len(numbers) / max(gallery.subject_count, len(numbers))
            self._spaces = {space: _Sifted(keys, numbers, share) for space, keys in index.spaces().items()}
            return
        by_space: dict[str, list[tuple[int, Entry]]] = {}
        for subject in index.subjects(gallery, numbers.tolist()):
            for entry in subject.entries:
                by_space.setdefault(entry.space, []).append((subject.number, entry))
        self._spaces = {space: _Listed(entries) for space, entries in by_space.items()}

    def spaces(self) -> Mapping[str, SpaceIndex]:
        return self._spaces

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        return self._index.subjects(gallery, numbers)


@dataclass(frozen=True)
class _Listed:
    entries: Sequence[tuple[int, Entry]]

    @property
    def trait(self) -> str:
        return self.entries[0][1].trait

    @property
    def size(self) -> int:
        return len(self.entries)

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        best: dict[int, float] = {}
        for number, entry in self.entries:
            if entry.comparable(entry.space, position):
                best[number] = max(best.get(number, -1), float(entry.template.key @ key))
        numbers = sorted(best, key=lambda number: -best[number])[:count]
        return np.array(numbers, np.int64), np.array([best[number] for number in numbers])


@dataclass(frozen=True)
class _Sifted:
    whole: SpaceIndex
    numbers: Array
    share: float

    @property
    def trait(self) -> str:
        return self.whole.trait

    @property
    def size(self) -> int:
        return self.whole.size

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        depth = round(_MARGIN * count / self.share)
        while True:
            subjects, cosines = self.whole.nearest(key, position, min(depth, self.size))
            chosen = np.isin(subjects, self.numbers)
            if chosen.sum() >= count or len(subjects) < depth:
                return subjects[chosen][:count], cosines[chosen][:count]
            depth *= _MARGIN**2
