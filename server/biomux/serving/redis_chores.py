"""What a worker does for Redis between calls: it follows the change feed, and repairs the search shards."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from biomux.errors import BiomuxError, NotFound
from biomux.gallery import feed
from biomux.gallery.cache import TIMEOUT_SECONDS
from biomux.gallery.redis_link import RedisLink
from biomux.gallery.sharded import ShardedReplica
from biomux.gallery.store import Store
from biomux.settings import Settings

REST_SECONDS = 0.5
FEED_REST_SECONDS = 0.05
"""Lets the changes of a bulk import gather."""
CHECK_SECONDS = 10.0
"""How long a vector that a failover brought back can stay in a gallery that nobody searches."""

log = logging.getLogger(__name__)


def start_redis_chores(settings: Settings, store: Store, stopping: threading.Event) -> None:
    chores: dict[str, Callable[[], None]] = {}
    if settings.redis_url:
        chores["Following changes"] = partial(_follow, RedisLink(settings, TIMEOUT_SECONDS), store, stopping)
    if settings.search == "redis":
        chores["Repairing the search"] = partial(_repair, store, stopping)
    for name, chore in chores.items():
        threading.Thread(target=_persist, args=(name, chore, stopping), name=name, daemon=True).start()


def _persist(name: str, chore: Callable[[], None], stopping: threading.Event) -> None:
    reported = -CHECK_SECONDS
    while not stopping.is_set():
        try:
            chore()
        except Exception as error:
            if time.monotonic() - reported > CHECK_SECONDS:
                reported = time.monotonic()
                log.warning("%s failed: %s", name, error, exc_info=not isinstance(error, BiomuxError))
        stopping.wait(REST_SECONDS)


def _follow(link: RedisLink, store: Store, stopping: threading.Event) -> None:
    for names in feed.changes(link):
        for name in names:
            with suppress(NotFound):
                store.replica(store.galleries.get(name))
        if stopping.wait(FEED_REST_SECONDS):
            return


def _repair(store: Store, stopping: threading.Event) -> None:
    """Galleries take steps in turn, so that one that is large or broken keeps no other waiting."""
    due: dict[str, float] = {}
    while not stopping.is_set():
        galleries, busy, failure = store.galleries.page(), False, None
        due = {gallery.uid: due.get(gallery.uid, 0.0) for gallery in galleries}
        for gallery in galleries:
            replica = store.held(gallery)
            assert isinstance(replica, ShardedReplica)
            if replica.damaged or time.monotonic() >= due[gallery.uid]:
                try:
                    whole = replica.repair(gallery)
                    due[gallery.uid], busy = time.monotonic() + CHECK_SECONDS * whole, busy or not whole
                except BiomuxError as error:
                    failure = error
        if failure and not busy:
            raise failure
        stopping.wait(0 if busy else REST_SECONDS)
