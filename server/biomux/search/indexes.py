"""One process's index of each gallery, on the back end that the `search` setting names."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from biomux.errors import BiomuxError, NotFound, Unavailable
from biomux.sdk import Array
from biomux.search.attributes import AttributeIndex
from biomux.search.catch_up import Diverged, note_divergence
from biomux.search.memory.local_index import local_indexes
from biomux.search.protocol import GalleryIndex
from biomux.search.redis.redis_index import redis_indexes
from biomux.search.unreadable import UnreadableSubjects
from biomux.settings import Settings
from biomux.storage.store import Store
from biomux.storage.values import Gallery

BACK_ENDS: dict[str, Callable[[Store, Settings], Callable[[Gallery], GalleryIndex]]] = {
    "memory": local_indexes,
    "redis": redis_indexes,
}


class Indexes:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._new_index = BACK_ENDS[settings.search](store, settings)
        self._held: dict[str, GalleryIndex] = {}
        self._attributes: dict[str, AttributeIndex] = {}
        self._replacing = threading.Lock()
        self.unreadable = UnreadableSubjects(store.subjects)

    def current(self, gallery: Gallery) -> GalleryIndex:
        """With every write up to `gallery.revision`."""
        index = self.held(gallery)
        try:
            index.catch_up(gallery)
        except Diverged:
            with self._replacing:  # not emptied, as searches may be under way in it
                if self._held.get(gallery.uid) is index:
                    note_divergence(self._store, gallery)
                    self._held[gallery.uid] = self._new_index(gallery)
            (index := self.held(gallery)).catch_up(gallery)
        return index

    def held(self, gallery: Gallery) -> GalleryIndex:
        """However far behind it is."""
        return self._held.get(gallery.uid) or self._held.setdefault(gallery.uid, self._new_index(gallery))

    def having(self, gallery: Gallery, attributes: Mapping[str, str]) -> Array:
        """The numbers of the subjects who have them all."""
        return self._attributes.setdefault(gallery.uid, AttributeIndex(self._store.subjects)).having(
            gallery, attributes
        )

    def follow(self, gallery_name: str) -> None:
        """Takes in the gallery's latest writes now, not at the next search."""
        self.current(self._store.galleries.get(gallery_name))

    def refresh(self) -> None:
        """Brings every gallery's index up to date, and drops those whose galleries were deleted elsewhere."""
        held = set(self._held)
        galleries = self._store.galleries.page()
        for uid in held - {gallery.uid for gallery in galleries}:
            self._drop(uid)
        for gallery in galleries:
            with suppress(NotFound):
                self.unreadable.review(gallery, self.current(gallery))
        self.unreadable.keep_only(galleries)

    def repair(self) -> bool:
        """One step for each index that needs one, so that none keeps another waiting. True if more are needed."""
        if not any(index.needs_repair for index in self._held.copy().values()):
            return False
        unfinished, failure = False, None
        for gallery in self._store.galleries.page():
            try:
                unfinished |= (index := self.held(gallery)).needs_repair and not index.repair(gallery)
            except BiomuxError as error:
                failure = error
        if failure and not unfinished:
            raise failure
        return unfinished

    def erase(self, gallery: Gallery) -> None:
        self.held(gallery)
        self._drop(gallery.uid)

    def _drop(self, uid: str) -> None:
        self._attributes.pop(uid, None)
        with suppress(Unavailable):  # it stays held, so the next refresh tries again
            if index := self._held.get(uid):
                index.erase()
            self._held.pop(uid, None)
