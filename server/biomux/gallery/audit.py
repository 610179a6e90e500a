"""The audit log: who did what. It holds no capture, template or score, and no subject's id."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from biomux.gallery.database import Database
from biomux.gallery.schema import audit, galleries, subjects

MOST_WAITING = 100_000
_NAMES_A_QUERY = 2000

log = logging.getLogger(__name__)


class Event(NamedTuple):
    actor: str
    action: str
    outcome: str = "OK"
    gallery: str = ""
    subject: str | int | None = None
    """An id is turned into the subject's number before it is stored."""
    peer: str = ""
    time: float = 0.0
    """By default, when it is noted."""


class Audit:
    """`note` touches no disk. Events that are alike and in the same second share a row."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: Counter[Event] = Counter()
        self._lost = 0
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def note(self, event: Event) -> None:
        event = event._replace(time=int(time.time()))
        with self._lock:
            if len(self._waiting) < MOST_WAITING:
                self._waiting[event] += 1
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
                    self._waiting -= batch

    def numbered(self, events: Iterable[Event]) -> list[Event]:
        """With their subjects' numbers, for a call that is about to erase them."""
        self.flush()
        with self._database.reading() as connection:
            return _numbered(connection, list(events))

    def read(self, since: float, subject: str | None = None, **equal: str) -> Iterator[dict[str, Any]]:
        """The oldest first. `subject` is the id of one who is still enrolled, otherwise None."""
        own = [column for column in audit.c if column.name not in ("number", "subject")]
        query = (
            sa.select(*own, audit.c.subject.label("subject_number"), subjects.c.name.label("subject"))
            .outerjoin(subjects, subjects.c.number == audit.c.subject)
            .where(audit.c.time >= since, *(audit.c[name] == value for name, value in equal.items()))
            .where(subjects.c.name == subject if subject else sa.true())
            .order_by(audit.c.number)
        )
        with self._database.reading() as connection:
            yield from map(dict, connection.execute(query.execution_options(yield_per=1000)).mappings())

    def forget_before(self, moment: float) -> None:
        with self._database.writing() as connection:
            connection.execute(audit.delete().where(audit.c.time < moment))


def record(connection: sa.Connection, events: Iterable[Event]) -> None:
    """Within the transaction of the change that they tell of."""
    counts = Counter(events)
    rows = [
        event._asdict() | {"time": event.time or time.time(), "repeats": repeats}
        for event, repeats in zip(_numbered(connection, list(counts)), counts.values(), strict=True)
    ]
    connection.execute(audit.insert(), rows)


def _numbered(connection: sa.Connection, events: list[Event]) -> list[Event]:
    named: dict[str, list[str]] = {}
    for gallery, name in {(e.gallery, e.subject) for e in events if isinstance(e.subject, str)}:
        named.setdefault(gallery, []).append(name)
    query = sa.select(subjects.c.name, subjects.c.number).join(galleries)
    numbers = {
        (gallery, name): number
        for gallery, names in named.items()
        for at in range(0, len(names), _NAMES_A_QUERY)
        for name, number in connection.execute(
            query.where(galleries.c.name == gallery, subjects.c.name.in_(names[at : at + _NAMES_A_QUERY]))
        )
    }
    return [
        e._replace(subject=numbers.get((e.gallery, e.subject))) if isinstance(e.subject, str) else e
        for e in events
    ]
