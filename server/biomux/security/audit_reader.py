"""Reads the audit log, and the decisions in it, from a cursor."""

import base64
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from biomux.errors import InvalidRequest
from biomux.names import plain
from biomux.storage.sql.audit_events import lists
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import audit, galleries, subjects

_CURSOR = struct.Struct(">qd")
_ROWS = sa.select(
    *(column for column in audit.c if column.name != "subject"),
    audit.c.subject.label("subject_number"),
    subjects.c.name.label("subject"),
).outerjoin(subjects, subjects.c.number == audit.c.subject)
_LAST = sa.select(audit.c.number, audit.c.time).order_by(audit.c.number.desc()).limit(1)


class Cursor(NamedTuple):
    """A row. Its time tells it from one that took its number after a restore."""

    number: int = 0
    time: float = 0.0

    @property
    def text(self) -> str:
        return base64.urlsafe_b64encode(_CURSOR.pack(*self)).decode().rstrip("=")

    @staticmethod
    def read(text: str, field: str) -> "Cursor | None":
        try:
            cursor = (
                Cursor(*_CURSOR.unpack(base64.b64decode(f"{text}==", b"-_", validate=True))) if text else None
            )
            if cursor and not (0 <= cursor.number < 1 << 62 and 0 <= cursor.time < 1e11):
                raise ValueError
        except (ValueError, struct.error):
            raise InvalidRequest("BAD_PAGE", f"{field} is not from an earlier reply.") from None
        return cursor


@dataclass(frozen=True)
class AuditFilter:
    start_time: float | None = None
    end_time: float | None = None
    galleries: Collection[str] = ()
    """Any of these. Empty for all."""
    subject: str = ""
    actor: str = ""
    action: str = ""
    outcome: str = ""
    source: str = ""
    call: str = ""
    decisions_only: bool = False

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        yield from (
            audit.c[name] == value
            for name in ("actor", "outcome", "source")
            if (value := getattr(self, name))
        )
        if self.start_time is not None:
            yield audit.c.time >= self.start_time
        if self.end_time is not None:
            yield audit.c.time < self.end_time
        if self.galleries:
            alone = sa.and_(audit.c.galleries == "", audit.c.gallery.in_(self.galleries))
            yield sa.or_(alone, *(lists(audit.c.galleries, name) for name in self.galleries))
        if self.subject:
            named = subjects.alias()
            everywhere = sa.select(named.c.number).where(named.c.gallery.in_(sa.select(galleries.c.uid)))
            spellings = (
                everywhere.where(each == plain(self.subject)) for each in (named.c.name, named.c.plain_name)
            )
            yield audit.c.subject.in_(sa.union_all(*spellings))
        if self.action:
            yield sa.func.lower(audit.c.action) == self.action.lower()
        if self.call:
            yield lists(audit.c.calls, self.call)
        if self.decisions_only:
            yield audit.c.decision.is_not(None)


class AuditReader:
    """A row's `subject` is the id of one who is still enrolled, otherwise None."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self) -> Cursor:
        with self._database.reading() as connection:
            return Cursor(*connection.execute(_LAST).first() or ())

    def after(
        self, wanted: AuditFilter, cursor: Cursor | None, size: int, up_to: Cursor | None = None
    ) -> Sequence[Any]:
        """In the order in which they were stored."""
        query = _ROWS.where(*wanted.conditions(), audit.c.number <= up_to.number if up_to else sa.true())
        with self._database.reading() as connection:
            if cursor and _still_holds(connection, cursor):
                query = query.where(audit.c.number > cursor.number)
            elif since := cursor.time if cursor else wanted.start_time:
                # The sum makes the planner use the index of times.
                first = sa.select(sa.func.min(audit.c.number + 0)).where(
                    audit.c.time > since if cursor else audit.c.time >= since
                )
                query = query.where(audit.c.number >= first.correlate(None).scalar_subquery())
            return connection.execute(query.order_by(audit.c.number).limit(size)).all()

    def before(self, wanted: AuditFilter, cursor: Cursor | None, size: int) -> Sequence[Any]:
        """The newest first."""
        query = _ROWS.where(*wanted.conditions(), audit.c.number < cursor.number if cursor else sa.true())
        with self._database.reading() as connection:
            return connection.execute(query.order_by(audit.c.number.desc()).limit(size)).all()


def _still_holds(connection: sa.Connection, cursor: Cursor) -> bool:
    """Otherwise its row was pruned or lost in a restore, and only its time says where to go on."""
    return bool(connection.scalar(sa.select(audit.c.time).filter_by(number=cursor.number)) == cursor.time)
