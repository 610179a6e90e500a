"""The audit log: who did what."""

import logging
import threading
import time
from collections.abc import Iterable

from biomux.security.audit_reader import AuditReader
from biomux.storage.sql.audit_events import Event, record, with_subject_numbers
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import audit

MOST_WAITING = 500_000

log = logging.getLogger(__name__)


class AuditLog:
    """`note` touches no disk. Each decision has a row. Other events that are alike and in one second share one."""

    def __init__(self, database: Database) -> None:
        self.reader = AuditReader(database)
        self._database = database
        self._waiting: list[Event] = []
        self._lost = 0
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def note(self, event: Event) -> None:
        event = event._replace(time=event.time or int(time.time()))
        with self._lock:
            if len(self._waiting) < MOST_WAITING:
                self._waiting.append(event)
            else:
                self._lost += 1

    def flush(self) -> None:
        """Returns once all that was noted is stored. After a failure it still waits."""
        with self._flushing:
            with self._lock:
                batch, lost, self._lost = self._waiting.copy(), self._lost, 0
            if lost:
                log.error("%d audit events were lost while the database was away", lost)
            if batch:
                with self._database.writing() as connection:
                    record(connection, batch)
                with self._lock:
                    del self._waiting[: len(batch)]

    def numbered(self, events: Iterable[Event]) -> list[Event]:
        """With their subjects' numbers, for a call that is about to erase them."""
        self.flush()
        with self._database.reading() as connection:
            return with_subject_numbers(connection, list(events))

    def forget_before(self, moment: float) -> None:
        with self._database.writing() as connection:
            connection.execute(audit.delete().where(audit.c.time < moment))
