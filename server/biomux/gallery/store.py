"""Everything that is stored, behind one door."""

import time

from biomux.gallery.audit import Audit
from biomux.gallery.cache import TemplateCache
from biomux.gallery.database import Database
from biomux.gallery.galleries import Galleries
from biomux.gallery.lockout import Lockout
from biomux.gallery.repeats import forget_old_requests
from biomux.gallery.replica import Replica
from biomux.gallery.subjects import Subjects
from biomux.gallery.trials import Trials, forget_old_trials
from biomux.gallery.values import DAY_SECONDS, Gallery
from biomux.gallery.vault import Vault
from biomux.settings import Settings


class Store:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.galleries = Galleries(database)
        # A new key beside old templates would only hide that the real one is lost.
        empty = not any(gallery.subject_count for gallery in self.galleries.page())
        self.vault = Vault(settings.template_keys or settings.data_dir / "template.keys", create=empty)
        self._cache = TemplateCache(settings.redis_url) if settings.redis_url else None
        self.subjects = Subjects(database, self.vault, self._cache)
        self.trials = Trials(database)
        self.lockout = Lockout(database)
        self.audit = Audit(database)
        self._replicas: dict[str, Replica] = {}
        self._budget_bytes = settings.template_cache_mb << 20

    def replica(self, gallery: Gallery) -> Replica:
        """This process's copy, with every write up to `gallery.revision`."""
        replica = self._replicas.get(gallery.uid) or self._replicas.setdefault(
            gallery.uid, Replica(self.subjects, self._budget_bytes)
        )
        replica.catch_up(gallery)
        return replica

    def refresh(self) -> list[Gallery]:
        """Brings every gallery up to date here, and drops those that were deleted elsewhere."""
        held = set(self._replicas)
        galleries = self.galleries.page()
        for uid in held - {gallery.uid for gallery in galleries}:
            self._replicas.pop(uid, None)
        for gallery in galleries:
            self.replica(gallery)
        return galleries

    def delete_subject(self, gallery_name: str, name: str, request_id: str = "") -> None:
        self.subjects.delete(gallery_name, name, request_id)
        self.replica(self.galleries.get(gallery_name))  # erases them from memory now, not at the next search

    def finish_erasures(self) -> None:
        """Erases the subjects whose time is up, and the last traces of all who were erased."""
        for gallery in self.galleries.page():
            while self.subjects.expire(gallery):
                pass
        self.database.purge_if_owed()

    def tidy(self, audit_days: float) -> None:
        """Forgets what has been kept for long enough."""
        self.audit.forget_before(time.time() - audit_days * DAY_SECONDS)
        with self.database.writing() as connection:
            forget_old_requests(connection)
            forget_old_trials(connection)

    def delete_gallery(self, name: str, *, force: bool) -> None:
        gallery = self.galleries.delete(name, force=force)
        self._replicas.pop(gallery.uid, None)
        if self._cache:
            self._cache.erase_gallery(gallery.uid)
