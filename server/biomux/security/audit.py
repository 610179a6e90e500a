"""The audit log: who did what."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from biomux.storage.sql.audit_events import Event, record, with_subject_numbers
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import audit, subjects

MOST_WAITING = 500_000

log = logging.getLogger(__name__)


class AuditLog:
    """`note` touches no disk. Events that are alike and in the same second share a row."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Event] = []
        self._lost = 0
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def note(self, event: Event) -> None:
        event = event._replace(time=int(time.time()))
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

    def read(
        self, since: float, subject: str | None = None, call: str | None = None, **equal: str
    ) -> Iterator[dict[str, Any]]:
        """The oldest first. `subject` is the id of one who is still enrolled, otherwise None."""
        own = [column for column in audit.c if column.name not in ("number", "subject")]
        query = (
            sa.select(*own, audit.c.subject.label("subject_number"), subjects.c.name.label("subject"))
            .outerjoin(subjects, subjects.c.number == audit.c.subject)
            .where(audit.c.time >= since, *(_is(name, value) for name, value in equal.items()))
            .where(subjects.c.name == subject if subject else sa.true())
            .where((" " + audit.c.calls + " ").contains(f" {call} ", autoescape=True) if call else sa.true())
            .order_by(audit.c.number)
        )
        with self._database.reading() as connection:
            for row in connection.execute(query.execution_options(yield_per=1000)).mappings():
                yield dict(row) | {"calls": row["calls"].split()}

    def forget_before(self, moment: float) -> None:
        with self._database.writing() as connection:
            connection.execute(audit.delete().where(audit.c.time < moment))


def _is(column: str, value: str) -> sa.ColumnElement[bool]:
    return sa.func.lower(audit.c.action) == value.lower() if column == "action" else audit.c[column] == value
