"""Keeps count of the subjects whose stored templates can't be read, and takes them back once they can."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from biomux.errors import Unavailable
from biomux.search.catch_up import STAND_IN
from biomux.search.protocol import GalleryIndex
from biomux.storage.sql.subjects import Subjects
from biomux.storage.values import Gallery, Subject
from biomux.telemetry.metrics import UNREADABLE_ROWS

PAGE = 100

log = logging.getLogger(__name__)


class UnreadableSubjects:
    def __init__(self, record: Subjects) -> None:
        self._record = record
        self._met: dict[str, set[int]] = defaultdict(set)
        """By gallery: those who were damaged after they were indexed, and whom a search has met."""
        self._counts: dict[str, int] = {}

    def were_left_out(self, gallery: Gallery, index: GalleryIndex, candidates: Iterable[Subject]) -> bool:
        """Whether a search that had these candidates may have missed its person for this reason."""
        if met := {each.number for each in candidates if each.unreadable}:
            self._met[gallery.name] |= met
        return bool(met or _stand_ins(index))

    def review(self, gallery: Gallery, index: GalleryIndex) -> None:
        with suppress(Unavailable):
            while (keys := index.spaces().get(STAND_IN.space)) and keys.size:
                numbers = keys.nearest(STAND_IN.template.key, "", PAGE)[0].tolist()
                if not (mended := set(numbers) - self._still_unreadable(gallery, numbers)):
                    break
                before = keys.size
                index.reload(gallery, sorted(mended))
                if _stand_ins(index) >= before:
                    break
            met = self._met[gallery.name] = self._still_unreadable(gallery, list(self._met[gallery.name]))
            self._report(gallery.name, _stand_ins(index) + len(met) + gallery.unreadable)

    def keep_only(self, galleries: Sequence[Gallery]) -> None:
        for name in self._counts.keys() - {gallery.name for gallery in galleries}:
            self._report(name, 0)
            del self._counts[name]
            self._met.pop(name, None)

    def _still_unreadable(self, gallery: Gallery, numbers: Sequence[int]) -> set[int]:
        return {each.number for each in self._record.numbered(gallery, numbers) if each.unreadable}

    def _report(self, name: str, count: int) -> None:
        if count > self._counts.get(name, 0):
            log.error("Gallery %s has %d unreadable rows. `biomux check` lists them", name, count)
        self._counts[name] = count
        UNREADABLE_ROWS.set(sum(self._counts.values()))


def _stand_ins(index: GalleryIndex) -> int:
    keys = index.spaces().get(STAND_IN.space)
    return keys.size if keys else 0
