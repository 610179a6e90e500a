"""The SQL record of galleries, subjects and trials, with its encryption and its cache."""

from biomux.settings import Settings
from biomux.storage.redis.template_cache import TemplateCache
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import Galleries
from biomux.storage.sql.history import forget_old_history
from biomux.storage.sql.idempotency import forget_old_requests
from biomux.storage.sql.reviews import Reviews
from biomux.storage.sql.shared_key import shared_vault
from biomux.storage.sql.subjects import Subjects
from biomux.storage.sql.trials import Trials, forget_old_trials
from biomux.storage.values import Gallery, PositionLists

KEY_FILE = "template.keys"


class Store:
    def __init__(
        self, database: Database, settings: Settings, positions: PositionLists | None = None
    ) -> None:
        self.positions = positions or {}
        self.database = database
        self.galleries = Galleries(database)
        self.vault = shared_vault(database, settings.template_keys or settings.data_dir / KEY_FILE)
        self._cache = TemplateCache(settings) if settings.redis_url else None
        announce = self._cache.announce if self._cache else lambda _: None
        # No replica loads a gallery that Redis searches, so its templates would fill Redis for nothing.
        cache = None if settings.search == "redis" else self._cache
        self.subjects = Subjects(database, self.vault, cache, announce, self.positions)
        self.reviews = Reviews(database)
        self.trials = Trials(database)

    def expire(self) -> None:
        """Erases the subjects whose time is up."""
        for gallery in self.galleries.page():
            while not gallery.unreadable and self.subjects.expire(gallery):
                pass
        self.database.empty_journal()

    def prune(self) -> None:
        """Forgets the request ids, trials and changes that have been kept for long enough."""
        with self.database.writing() as connection:
            forget_old_requests(connection)
            forget_old_trials(connection)
            forget_old_history(connection)

    def delete_gallery(self, name: str, *, force: bool) -> Gallery:
        gallery = self.galleries.delete(name, force=force)
        self.erase_cached(gallery)
        return gallery

    def erase_cached(self, gallery: Gallery) -> None:
        if self._cache:
            self._cache.erase_gallery(gallery.uid)
