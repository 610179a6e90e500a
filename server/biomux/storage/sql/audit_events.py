"""Writes rows of the audit log. They hold no capture, template or score, and no subject's id."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from biomux.storage.sql.schema import audit, galleries, subjects

MOST_IDS = 1000
"""In one row, so that a flood of refusals can't fill the disk."""
_NAMES_A_QUERY = 2000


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
    connection.execute(audit.insert(), rows)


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
    return [
        e._replace(subject=numbers.get((e.gallery, e.subject))) if isinstance(e.subject, str) else e
        for e in events
    ]
