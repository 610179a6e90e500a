"""What a server does between calls, so that no call waits for it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from biomux.engine.engine import Engine
from biomux.engine.monitoring.accuracy_monitor import AccuracyMonitor
from biomux.errors import NotFound, Unavailable
from biomux.search.indexes import Indexes
from biomux.security.audit import AuditLog
from biomux.security.authentication import TRUST_SECONDS, Authenticator
from biomux.serving.scheduler import Job, on_event_loop
from biomux.serving.shared_rates import SharedRates
from biomux.settings import Settings
from biomux.storage.redis import change_feed
from biomux.storage.redis.connection import RedisConnection
from biomux.storage.redis.template_cache import TIMEOUT_SECONDS
from biomux.storage.sql import table_rewrite
from biomux.storage.sql.database import Database
from biomux.storage.store import Store
from biomux.storage.values import DAY_SECONDS
from biomux.telemetry.metrics import ERASURE_AGE

AUDIT_SECONDS = 0.25
ERASURE_SECONDS = 2.0
PRUNE_SECONDS = 3600.0
REPAIR_SECONDS = 0.5
FEED_SECONDS = 0.05
"""Lets the changes of a bulk import gather."""
REWRITE_REST = 3
"""After each step, times as long as it took, so that calls have the database for most of the time."""
REWRITE_RETRY_SECONDS = 10.0

log = logging.getLogger(__name__)


def security_jobs(settings: Settings, authenticator: Authenticator, audit: AuditLog) -> list[Job]:
    def prune() -> None:
        audit.forget_before(time.time() - settings.audit_days * DAY_SECONDS)

    return [
        Job("Reading the keys", TRUST_SECONDS / 2, on_event_loop(authenticator.refresh)),
        Job("Writing the audit log", AUDIT_SECONDS, audit.flush, finish_on_stop=True),
        Job("Pruning the audit log", PRUNE_SECONDS, prune, finish_on_stop=True),
    ]


def storage_jobs(settings: Settings, store: Store, engine: Engine) -> list[Job]:
    return [
        Job("Expiring", ERASURE_SECONDS, store.expire, finish_on_stop=True),
        Job("Pruning", PRUNE_SECONDS, store.prune, finish_on_stop=True),
        Job("Forgetting deleted galleries", settings.watch_seconds, engine.forget_deleted_galleries),
    ]


def search_jobs(settings: Settings, indexes: Indexes) -> list[Job]:
    jobs = [Job("Repairing the search", REPAIR_SECONDS, lambda: 0 if indexes.repair() else None)]
    if settings.redis_url:
        follower = _ChangeFollower(RedisConnection(settings, TIMEOUT_SECONDS), indexes)
        jobs.append(Job("Following changes", FEED_SECONDS, follower.step))
    return jobs


def rewrite_job(database: Database) -> Job:
    def step() -> float | None:
        ERASURE_AGE.set(table_rewrite.owed_for_seconds(database))
        start = time.monotonic()
        try:
            if table_rewrite.take_step(database):
                return REWRITE_REST * (time.monotonic() - start)
        except Unavailable as error:  # mostly a lock that it gave way to, such as an export's
            log.info("The rewrite after an erasure was put off: %s", error)
            return REWRITE_RETRY_SECONDS
        return None

    return Job("Rewriting after erasures", ERASURE_SECONDS, step, finish_on_stop=True)


def monitor_jobs(settings: Settings, monitor: AccuracyMonitor, rates: SharedRates) -> list[Job]:
    def published(measure: Callable[[], None]) -> None:
        measure()
        rates.publish(monitor.trial_sets)

    return [
        # Twice in each period, so that the time it takes doesn't make the rates older than that.
        Job(
            "Measuring the feedback", settings.watch_seconds / 2, partial(published, monitor.measure_feedback)
        ),
        Job("Surveying the galleries", settings.watch_seconds, partial(published, monitor.survey_galleries)),
    ]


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
