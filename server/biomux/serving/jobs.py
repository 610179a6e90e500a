"""What a server does between calls, so that no call waits for it."""

import time
from collections.abc import Iterator
from contextlib import suppress

from biomux.engine.monitoring.accuracy_monitor import AccuracyMonitor
from biomux.errors import NotFound
from biomux.search.indexes import Indexes
from biomux.security.audit import AuditLog
from biomux.security.authentication import TRUST_SECONDS, Authenticator
from biomux.serving.scheduler import Job, on_event_loop
from biomux.settings import Settings
from biomux.storage.redis import change_feed
from biomux.storage.redis.connection import RedisConnection
from biomux.storage.redis.template_cache import TIMEOUT_SECONDS
from biomux.storage.store import Store
from biomux.storage.values import DAY_SECONDS

AUDIT_SECONDS = 1.0
ERASURE_SECONDS = 2.0
PRUNE_SECONDS = 3600.0
REPAIR_SECONDS = 0.5
FEED_SECONDS = 0.05
"""Lets the changes of a bulk import gather."""
MONITOR_REST = 20
"""The monitor rests this many times as long as it worked, so it takes a twentieth of one core at most."""


def security_jobs(settings: Settings, authenticator: Authenticator, audit: AuditLog) -> list[Job]:
    def prune() -> None:
        audit.forget_before(time.time() - settings.audit_days * DAY_SECONDS)

    return [
        Job("Reading the keys", TRUST_SECONDS / 2, on_event_loop(authenticator.refresh)),
        Job("Writing the audit log", AUDIT_SECONDS, audit.flush, finish_on_stop=True),
        Job("Pruning the audit log", PRUNE_SECONDS, prune, finish_on_stop=True),
    ]


def storage_jobs(store: Store) -> list[Job]:
    return [
        Job("Erasing", ERASURE_SECONDS, store.finish_erasures, finish_on_stop=True),
        Job("Pruning", PRUNE_SECONDS, store.prune, finish_on_stop=True),
    ]


def search_jobs(settings: Settings, indexes: Indexes) -> list[Job]:
    jobs = [Job("Repairing the search", REPAIR_SECONDS, lambda: 0 if indexes.repair() else None)]
    if settings.redis_url:
        follower = _ChangeFollower(RedisConnection(settings, TIMEOUT_SECONDS), indexes)
        jobs.append(Job("Following changes", FEED_SECONDS, follower.step))
    return jobs


def monitor_job(settings: Settings, monitor: AccuracyMonitor) -> Job:
    def measure() -> float:
        start = time.thread_time()
        monitor.run()
        return max(settings.watch_seconds, MONITOR_REST * (time.thread_time() - start))

    return Job("Measuring the error rates", settings.watch_seconds, measure)


class _ChangeFollower:
    def __init__(self, connection: RedisConnection, indexes: Indexes) -> None:
        self._connection = connection
        self._indexes = indexes
        self._feed: Iterator[set[str]] | None = None

    def step(self) -> None:
        feed, self._feed = self._feed or change_feed.changes(self._connection), None
        names = next(feed)
        self._feed = feed  # after a failure, the next step subscribes again
        for name in names:
            with suppress(NotFound):
                self._indexes.follow(name)
