"""One process's copy of a gallery: all keys, and the templates last used."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from biomux.gallery.index import KeyIndex
from biomux.gallery.subjects import Subjects
from biomux.gallery.values import Entry, Gallery, Subject
from biomux.telemetry.metrics import timed

_OBJECT_BYTES = 600


class Replica:
    def __init__(self, record: Subjects, budget_bytes: int) -> None:
        self.indexes: dict[str, KeyIndex] = {}
        """By space."""
        self._record = record
        self._revision = 0
        self._catching_up = threading.Lock()
        self._recent: OrderedDict[int, Subject] = OrderedDict()
        self._spare_bytes = budget_bytes
        self._forgettings = 0
        self._recent_lock = threading.Lock()

    def catch_up(self, gallery: Gallery) -> None:
        """Returns once every write up to the gallery's revision shows here."""
        if self._revision >= gallery.revision:
            return
        with timed("catch_up"), self._catching_up:
            if self._revision >= gallery.revision:
                return
            for changed in self._record.changed_since(gallery, self._revision):
                self._apply([subject.number for subject in changed], changed)
            self._apply(self._record.deleted_since(gallery, self._revision), [])
            self._revision = gallery.revision

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        """Those that still exist, in this order."""
        with self._recent_lock:
            forgettings = self._forgettings
            found = {number: self._recent[number] for number in numbers if number in self._recent}
            for number in found:
                self._recent.move_to_end(number)
        if len(found) < len(numbers):
            loaded = self._record.numbered(gallery, [number for number in numbers if number not in found])
            found |= {subject.number: subject for subject in loaded}
            with self._recent_lock:
                if forgettings == self._forgettings:  # otherwise these may be out of date already
                    self._remember(loaded)
        return [found[number] for number in numbers if number in found]

    def sample(self, gallery: Gallery, count: int, seed: int) -> list[Subject]:
        owners = np.sort(np.concatenate([[], *(index.subjects() for index in list(self.indexes.values()))]))
        numbers = owners[np.diff(owners, prepend=0) > 0]  # np.unique would hash, which is far slower here
        chosen = np.random.default_rng(seed).choice(numbers, min(count, len(numbers)), replace=False)
        return self.subjects(gallery, np.sort(chosen).astype(int).tolist())

    def _apply(self, numbers: list[int], subjects: Sequence[Subject]) -> None:
        if not numbers:
            return
        by_space: dict[str, list[tuple[int, Entry]]] = {space: [] for space in self.indexes}
        for subject in subjects:
            for entry in subject.entries:
                by_space.setdefault(entry.space, []).append((subject.number, entry))
        for space, entries in by_space.items():
            index = self.indexes.get(space) or KeyIndex(entries[0][1].trait, len(entries[0][1].template.key))
            index.put(numbers, entries)
            self.indexes[space] = index
        with self._recent_lock:
            self._forgettings += 1
            for number in self._recent.keys() & numbers:
                self._spare_bytes += _weight(self._recent.pop(number))
            if self._spare_bytes > sum(map(_weight, subjects)):
                self._remember(subjects)

    def _remember(self, subjects: Sequence[Subject]) -> None:
        for subject in subjects:
            if subject.number not in self._recent:
                self._recent[subject.number] = subject
                self._spare_bytes -= _weight(subject)
        while self._spare_bytes < 0:
            self._spare_bytes += _weight(self._recent.popitem(last=False)[1])


def _weight(subject: Subject) -> int:
    templates = (entry.template for entry in subject.entries)
    return sum(_OBJECT_BYTES + template.key.nbytes + len(template.features) for template in templates)
