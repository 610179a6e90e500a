"""The SQL record of galleries, subjects and trials, with its encryption and its cache."""

from biomux.settings import Settings
from biomux.storage.encryption import Vault
from biomux.storage.redis.template_cache import TemplateCache
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import Galleries
from biomux.storage.sql.idempotency import forget_old_requests
from biomux.storage.sql.shared_key import agree_on_key, shared_vault
from biomux.storage.sql.subjects import Subjects
from biomux.storage.sql.trials import Trials, forget_old_trials
from biomux.storage.values import Gallery


class Store:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.galleries = Galleries(database)
        # A new key beside old templates would only hide that the real one is lost.
        empty = not any(gallery.subject_count for gallery in self.galleries.page())
        key_file = settings.template_keys or settings.data_dir / "template.keys"
        self._shared = settings.database_url is not None
        self.vault = (
            shared_vault(database, key_file, create=empty) if self._shared else Vault(key_file, create=empty)
        )
        self._cache = TemplateCache(settings) if settings.redis_url else None
        announce = self._cache.announce if self._cache else lambda _: None
        # No replica loads a gallery that Redis searches, so its templates would fill Redis for nothing.
        cache = None if settings.search == "redis" else self._cache
        self.subjects = Subjects(database, self.vault, cache, announce)
        self.trials = Trials(database)

    def check_key(self) -> None:
        """Raises if the other replicas encrypt with a key that this one lacks."""
        if self._shared:
            agree_on_key(self.database, self.vault)

    def finish_erasures(self) -> None:
        """Erases the subjects whose time is up, and the last traces of all who were erased."""
        for gallery in self.galleries.page():
            while self.subjects.expire(gallery):
                pass
        self.database.purge_if_owed()

    def prune(self) -> None:
        """Forgets the request ids and trials that have been kept for long enough."""
        with self.database.writing() as connection:
            forget_old_requests(connection)
            forget_old_trials(connection)

    def delete_gallery(self, name: str, *, force: bool) -> Gallery:
        gallery = self.galleries.delete(name, force=force)
        if self._cache:
            self._cache.erase_gallery(gallery.uid)
        return gallery
