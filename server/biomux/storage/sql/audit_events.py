"""Writes rows of the audit log. They hold no capture, template or score, and no subject's id."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from biomux.storage.sql.schema import audit, galleries, subjects
from biomux.storage.sql.subject_ids import enrolled_as

MOST_IDS = 1000
"""In one row, so that a flood of refusals can't fill the disk."""
_NAMES_A_QUERY = 2000
_ORDER_LOCK = sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"audit")))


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
    call: str = ""
    decision: str | None = None
    """Its id. Only a decision has the fields from here on."""
    source: str = ""
    track: str = ""
    reason_code: str = ""
    reason: str = ""
    galleries: str = ""
    """Of a search of several that found nobody, with spaces between. They stand in for `gallery`."""


def record(connection: sa.Connection, events: Iterable[Event]) -> None:
    """Within the transaction of the change that they tell of."""
    calls: dict[Event, list[str]] = {}
    for event in events:
        calls.setdefault(event._replace(call=""), []).append(event.call)
    rows = [
        event._asdict()
        | {
            "time": event.time or time.time(),
            "repeats": len(ids),
            "calls": " ".join(dict.fromkeys(ids[:MOST_IDS])),
        }
        for event, ids in zip(with_subject_numbers(connection, list(calls)), calls.values(), strict=True)
    ]
    if connection.dialect.name == "postgresql":  # rows must appear in order, or a cursor would pass one by
        connection.execute(_ORDER_LOCK)
    connection.execute(audit.insert(), rows)


def lists(column: sa.ColumnElement[str], word: str) -> sa.ColumnElement[bool]:
    return (" " + column + " ").contains(f" {word} ", autoescape=True)


def pass_events_on(connection: sa.Connection, duplicate: int, kept: int) -> None:
    """In a merge, the duplicate's visits become those of the subject who stays."""
    connection.execute(
        audit.update().where(audit.c.subject == duplicate, audit.c.decision.is_not(None)).values(subject=kept)
    )


def end_events(connection: sa.Connection, gallery_name: str) -> None:
    """Its decisions stay in the audit log, but are no events of a later gallery with the same id."""
    only_its = sa.func.coalesce(sa.func.nullif(audit.c.galleries, ""), audit.c.gallery) == gallery_name
    connection.execute(audit.update().where(only_its, audit.c.decision.is_not(None)).values(decision=None))
    others = sa.func.trim(sa.func.replace(" " + audit.c.galleries + " ", f" {gallery_name} ", " "))
    connection.execute(audit.update().where(lists(audit.c.galleries, gallery_name)).values(galleries=others))


def with_subject_numbers(connection: sa.Connection, events: list[Event]) -> list[Event]:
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
    for gallery, name in {(gallery, name) for gallery, names in named.items() for name in names} - set(
        numbers
    ):
        numbers[gallery, name] = enrolled_as(connection, gallery, name)[1]
    return [
        e._replace(subject=numbers.get((e.gallery, e.subject))) if isinstance(e.subject, str) else e
        for e in events
    ]
