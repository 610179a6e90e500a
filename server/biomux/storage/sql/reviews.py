"""The SQL record of pairs who may be one person. Erasing either subject erases the pair.

Every write holds the gallery's lock, so no pair is stored twice or for a subject who is being erased.
"""

import time
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from biomux.errors import NotFound
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import locked_gallery
from biomux.storage.sql.schema import reviews, subjects
from biomux.storage.values import Gallery

_earlier, _later = subjects.alias(), subjects.alias()
_NAMED = (
    sa.select(
        reviews.c.number,
        _later.c.name,
        _earlier.c.name,
        reviews.c.evidence,
        reviews.c.time,
        reviews.c.different,
    )
    .join(_earlier, _earlier.c.number == reviews.c.subject)
    .join(_later, _later.c.number == reviews.c.other)
)


class Review(NamedTuple):
    number: int
    subject: str
    """The one who was enrolled later."""
    other: str
    evidence: str
    time: float
    different: bool


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(
        self, gallery: Gallery, after: int, size: int | None, *, different: bool = False
    ) -> list[Review]:
        """The oldest first."""
        query = _NAMED.where(
            reviews.c.gallery == gallery.uid, reviews.c.different == different, reviews.c.number > after
        )
        with self._database.reading() as connection:
            return [Review(*row) for row in connection.execute(query.order_by(reviews.c.number).limit(size))]

    def of_subject(self, gallery: Gallery, name: str, *, different: bool) -> dict[str, str]:
        """The evidence, by the other's name."""
        with self._database.reading() as connection:
            if (number := _number(connection, gallery, name)) is None:
                return {}
            query = _NAMED.where(reviews.c.different == different, _involves(number))
            found = [Review(*row) for row in connection.execute(query)]
        return {each.other if each.subject == name else each.subject: each.evidence for each in found}

    def queue(self, gallery_name: str, name: str, evidence: Mapping[str, str]) -> None:
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, gallery_name)
            if number := _number(connection, gallery, name):
                queue_reviews(connection, gallery, number, evidence)

    def mark_different(self, gallery_name: str, name: str, other: str) -> None:
        with self._database.writing() as connection:
            _tell_apart(connection, locked_gallery(connection, gallery_name), name, other)


def queue_reviews(
    connection: sa.Connection, gallery: Gallery, number: int, evidence: Mapping[str, str]
) -> None:
    """`evidence` is by the other's name. A pair that waits already, or was told apart, stays as it is."""
    for name, text in evidence.items():
        if other := _number(connection, gallery, name):
            _add(connection, gallery.uid, number, other, text, different=False)


def restore_review(connection: sa.Connection, gallery: Gallery, review: Review) -> None:
    """Unless one of the two was left out of the export."""
    one, other = (_number(connection, gallery, name) for name in (review.subject, review.other))
    if one and other:
        _add(connection, gallery.uid, one, other, review.evidence, different=review.different, at=review.time)


def _tell_apart(connection: sa.Connection, gallery: Gallery, *names: str) -> None:
    numbers = []
    for name in names:
        if (number := _number(connection, gallery, name)) is None:
            raise NotFound("SUBJECT_NOT_FOUND", f"The gallery {gallery.name!r} has no subject {name!r}.")
        numbers.append(number)
    _add(connection, gallery.uid, numbers[0], numbers[1], "", different=True)


def pass_reviews_on(connection: sa.Connection, duplicate: int, kept: int) -> None:
    """In a merge, what was asked or decided about the duplicate holds for the subject who stays."""
    for row in connection.execute(sa.select(reviews).where(_involves(duplicate))).all():
        if (third := row.subject + row.other - duplicate) != kept:
            _add(connection, row.gallery, kept, third, row.evidence, different=row.different)


def _add(
    connection: sa.Connection,
    uid: str,
    one: int,
    other: int,
    evidence: str,
    *,
    different: bool,
    at: float = 0,
) -> None:
    pair = {"subject": min(one, other), "other": max(one, other)}
    if not connection.scalar(sa.select(reviews.c.number).filter_by(**pair)):
        row = {"gallery": uid, "evidence": evidence, "time": at or time.time(), "different": different}
        connection.execute(reviews.insert(), pair | row)
    elif different:
        connection.execute(reviews.update().filter_by(**pair).values(different=True, time=time.time()))


def _involves(number: int) -> sa.ColumnElement[bool]:
    return sa.or_(reviews.c.subject == number, reviews.c.other == number)


def _number(connection: sa.Connection, gallery: Gallery, name: str) -> int | None:
    number: int | None = connection.scalar(
        sa.select(subjects.c.number).filter_by(gallery=gallery.uid, name=name)
    )
    return number
