"""Everything that is stored, behind one door."""

import time
from contextlib import suppress

from biomux.errors import NotConfigured, Unavailable
from biomux.gallery.audit import Audit
from biomux.gallery.cache import TemplateCache
from biomux.gallery.database import Database
from biomux.gallery.galleries import Galleries
from biomux.gallery.lockout import Lockout
from biomux.gallery.redis_link import RedisLink
from biomux.gallery.repeats import forget_old_requests
from biomux.gallery.replica import Replica
from biomux.gallery.sharded import TIMEOUT_SECONDS, ShardedReplica
from biomux.gallery.shards import Shards
from biomux.gallery.shared_key import agree_on_key, shared_vault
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
        key_file = settings.template_keys or settings.data_dir / "template.keys"
        shared = settings.database_url is not None
        self.vault = (
            shared_vault(database, key_file, create=empty) if shared else Vault(key_file, create=empty)
        )
        if settings.search == "redis" and not settings.redis_url:
            raise NotConfigured("BAD_REDIS_URL", 'search = "redis" needs redis_url.')
        self._cache = TemplateCache(settings) if settings.redis_url else None
        self._search = RedisLink(settings, TIMEOUT_SECONDS) if settings.search == "redis" else None
        announce = self._cache.announce if self._cache else lambda _: None
        # No replica loads a gallery that Redis searches, so its templates would fill Redis for nothing.
        self.subjects = Subjects(database, self.vault, None if self._search else self._cache, announce)
        self.trials = Trials(database)
        self.lockout = Lockout(database)
        self.audit = Audit(database)
        self._replicas: dict[str, Replica | ShardedReplica] = {}
        self._settings = settings

    def replica(self, gallery: Gallery) -> Replica | ShardedReplica:
        """This process's copy, with every write up to `gallery.revision`."""
        replica = self.held(gallery)
        replica.catch_up(gallery)
        return replica

    def held(self, gallery: Gallery) -> Replica | ShardedReplica:
        """The same, however far behind it is."""
        return self._replicas.get(gallery.uid) or self._replicas.setdefault(gallery.uid, self._new(gallery))

    def refresh(self) -> list[Gallery]:
        """Brings every gallery up to date here, and drops those that were deleted elsewhere."""
        if self._settings.database_url:
            agree_on_key(self.database, self.vault)
        held = set(self._replicas)
        galleries = self.galleries.page()
        for uid in held - {gallery.uid for gallery in galleries}:
            self._drop(uid)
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
        self.held(gallery)
        self._drop(gallery.uid)
        if self._cache:
            self._cache.erase_gallery(gallery.uid)

    def _new(self, gallery: Gallery) -> Replica | ShardedReplica:
        link, settings = self._search, self._settings
        if not link:
            return Replica(self.subjects, settings.template_cache_mb << 20)

        def shards() -> Shards:
            return Shards(
                link, gallery.uid, settings.search_shards, self.vault.derive(f"search {gallery.uid}")
            )

        return ShardedReplica(self.database, self.subjects, shards, gallery, settings.search_effort)

    def _drop(self, uid: str) -> None:
        with suppress(Unavailable):  # it stays held, so the next refresh tries again
            if isinstance(replica := self._replicas.get(uid), ShardedReplica):
                replica.erase()
            self._replicas.pop(uid, None)
