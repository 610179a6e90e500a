"""The SQL record of subjects. Every write raises the gallery's revision by one."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import sqlalchemy as sa

from biomux.errors import Conflict, NotFound
from biomux.storage.details import Details, DetailsChange
from biomux.storage.encryption import DAMAGED, Unopenable, Vault
from biomux.storage.redis.template_cache import TemplateCache, version
from biomux.storage.sql import history
from biomux.storage.sql.audit_events import Event, pass_events_on, record
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import advance, locked_gallery
from biomux.storage.sql.idempotency import RequestId
from biomux.storage.sql.reviews import pass_reviews_on
from biomux.storage.sql.schema import deletions, subjects
from biomux.storage.sql.shared_key import agree_on_key, require_shared_key
from biomux.storage.sql.subject_ids import enrolled_as, name_columns, numbers_in_order
from biomux.storage.sql.table_rewrite import owe_rewrite
from biomux.storage.values import DAY_SECONDS, Entry, Gallery, PositionLists, Subject, from_stored, to_stored
from biomux_client.v1.stored_pb2 import StoredTemplates

PAGE = 2000
_MOST_DRAWS = 20_000
_LAST_TIME = 1e11

_NAMED = sa.and_(subjects.c.gallery == sa.bindparam("uid"), subjects.c.name == sa.bindparam("subject"))
_BY_NAME = sa.select(subjects).where(_NAMED)
_WITHOUT_TEMPLATES = sa.select(*(column for column in subjects.c if column is not subjects.c.templates))


class Subjects:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        cache: TemplateCache | None,
        announce: Callable[[str], None],
        positions: PositionLists,
    ) -> None:
        self._positions = positions
        self._announce = announce
        self._database = database
        self._vault = vault
        self._cache = cache
        self._select = _WITHOUT_TEMPLATES if cache else sa.select(subjects)
        self._by_numbers = self._select.where(subjects.c.number.in_(sa.bindparam("numbers", expanding=True)))

    def save(
        self,
        gallery_name: str,
        name: str,
        revise: Callable[[Gallery, tuple[Entry, ...]], Sequence[Entry]],
        request_id: str = "",
        also: Callable[[sa.Connection, Gallery, int], None] | None = None,
        change: DetailsChange | None = None,
    ) -> bool:
        """Stores what `revise` makes of the subject's templates, and says if the subject is new.

        No other write comes in between. `also` gets the subject's number, within the same transaction.
        """
        request = RequestId("save", request_id)
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, gallery_name)
            row = _row(connection, gallery, name)
            if earlier := request.repeated(connection, gallery, row):
                return bool(earlier.time == row.create_time)
            if not row and (twin := enrolled_as(connection, gallery.name, name)[0]) != name:
                raise Conflict("SUBJECT_EXISTS", f"The id {name!r} was just enrolled as {twin!r}. Try again.")
            held = self.opened(row).readable() if row else Subject(name, ())
            details = change.applied(held.details) if change else held.details
            revised = held._replace(entries=tuple(revise(gallery, held.entries)), details=details)
            values = self.columns(connection, gallery, revised)
            values |= {"revision": gallery.revision + 1, "enroll_time": (now := time.time())}
            if row:
                number = row.number
                connection.execute(subjects.update().where(subjects.c.number == number), values)
            else:
                values |= {"gallery": gallery.uid, "create_time": now}
                (number,) = cast(
                    tuple[int], connection.execute(subjects.insert(), values).inserted_primary_key
                )
            request.remember(connection, gallery, number, now)
            if also:
                also(connection, gallery, number)
            advance(connection, gallery, 1, added=0 if row else 1)
        if self._cache:
            self._cache.write(
                gallery.uid, [(number, version(gallery.revision + 1, now), values["templates"])]
            )
        self._announce(gallery.name)
        return not row

    def remove_templates(
        self,
        gallery_name: str,
        name: str,
        keep: Callable[[tuple[Entry, ...]], Sequence[Entry]],
        request_id: str = "",
    ) -> None:
        """Erases those that `keep` leaves out. Unlike an enrollment, it does not put off the subject's expiry."""
        request = RequestId("remove", request_id)
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, gallery_name)
            if not (row := _row(connection, gallery, name)):
                raise _not_found(gallery, name)
            if request.repeated(connection, gallery, row):
                return
            held = self.opened(row).readable()
            self._store_anew(connection, gallery, held._replace(entries=tuple(keep(held.entries))))
            request.remember(connection, gallery, row.number)
            advance(connection, gallery, 1)
            owe_rewrite(connection)
        if self._cache:
            self._cache.erase(gallery.uid, [row.number])
        self._announce(gallery.name)

    def update(self, gallery_name: str, name: str, change: DetailsChange) -> None:
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, gallery_name)
            if not (row := _row(connection, gallery, name)):
                raise _not_found(gallery, name)
            held = self.opened(row).readable()
            self._store_anew(connection, gallery, held._replace(details=change.applied(held.details)))
            advance(connection, gallery, 1)
        self._announce(gallery.name)

    def delete(self, gallery_name: str, name: str, request_id: str = "") -> None:
        request = RequestId("delete", request_id)
        with self._erasing(gallery_name) as (connection, gallery, erased):
            row = _row(connection, gallery, name)
            if request.repeated(connection, gallery, row):
                return
            if not row:
                raise _not_found(gallery, name)
            erased.append(row.number)
            request.remember(connection, gallery)

    def delete_if_unreadable(self, gallery_name: str, number: int) -> bool:
        """By number, as the id may be what is damaged."""
        with self._erasing(gallery_name) as (connection, gallery, erased):
            row = connection.execute(
                sa.select(subjects).filter_by(gallery=gallery.uid, number=number)
            ).first()
            if row and self.opened(row).unreadable:
                erased.append(row.number)
        return bool(erased)

    def merge(
        self,
        gallery_name: str,
        name: str,
        duplicate: str,
        combine: Callable[[tuple[Entry, ...], tuple[Entry, ...]], Sequence[Entry]],
        request_id: str = "",
    ) -> None:
        """Gives `name` what `combine` makes of both subjects' templates, and erases `duplicate`, in one step."""
        request = RequestId("merge", request_id)
        with self._erasing(gallery_name) as (connection, gallery, erased):
            kept, other = _row(connection, gallery, name), _row(connection, gallery, duplicate)
            if request.repeated(connection, gallery, other):
                return
            if not kept or not other:
                raise _not_found(gallery, duplicate if kept else name)
            stays, goes = self.opened(kept).readable(), self.opened(other).readable()
            merged = stays._replace(
                entries=tuple(combine(stays.entries, goes.entries)),
                enroll_time=max(stays.enroll_time, goes.enroll_time),
                details=stays.details.merged_with(goes.details),
            )
            self._store_anew(connection, gallery, merged)
            pass_events_on(connection, other.number, kept.number)
            pass_reviews_on(connection, other.number, kept.number)
            erased.append(other.number)
            request.remember(connection, gallery)

    def expire(self, gallery: Gallery) -> int:
        """Erases up to a page of those whose time is up, and says how many."""
        with self._database.reading() as connection:
            if not _expired(connection, gallery):
                return 0
        with self._erasing(gallery.name) as (connection, gallery, erased):
            erased += _expired(connection, gallery)
            if erased:
                record(connection, [Event("server", "ExpireSubject", "OK", gallery.name, n) for n in erased])
        return len(erased)

    def columns(self, connection: sa.Connection, gallery: Gallery, subject: Subject) -> dict[str, Any]:
        """Those that hold the id, templates and details. Sealed only with a key that goes with this database."""
        plain = to_stored(subject.entries, subject.details.attributes).SerializeToString()
        sealed = self._vault.seal(plain, _context(gallery.uid, subject.name))
        require_shared_key(connection, self._vault, sealed)
        return name_columns(subject.name) | {"templates": sealed, "expire_time": subject.details.expire_time}

    def check_key(self) -> None:
        """Raises if the other replicas encrypt with a key that this one lacks."""
        agree_on_key(self._database, self._vault)

    def opened(self, row: Any) -> Subject:
        """Of a whole row. It may be `unreadable`, as may any subject that is listed."""
        return self._subject(row, row.templates)

    def get(self, gallery: Gallery, name: str) -> Subject:
        found = self._load(gallery, self._select.where(_NAMED), uid=gallery.uid, subject=name)
        if not found:
            raise _not_found(gallery, name)
        return found[0].readable()

    def enrolled_as(self, gallery_name: str, typed: str) -> str:
        """The id in the spelling that the gallery knows, if it knows one."""
        with self._database.reading() as connection:
            return enrolled_as(connection, gallery_name, typed)[0]

    def page(
        self,
        gallery: Gallery,
        after: str,
        size: int,
        containing: str = "",
        among: Collection[int] | None = None,
    ) -> list[Subject]:
        if containing or among is not None:
            while True:
                with self._database.reading() as connection:
                    numbers = numbers_in_order(connection, gallery, after, size, containing, among)
                if len(found := self.numbered(gallery, numbers)) == len(
                    numbers
                ):  # or it would read as the last page
                    return found
        query = self._select.where(subjects.c.gallery == gallery.uid, subjects.c.name > after)
        return self._load(gallery, query.order_by(subjects.c.name).limit(size))

    def numbered(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        """Those that still exist, in this order."""
        found = {
            subject.number: subject
            for start in range(0, len(numbers), PAGE)
            for subject in self._load(gallery, self._by_numbers, numbers=numbers[start : start + PAGE])
        }
        return [found[number] for number in numbers if number in found]

    def random(self, gallery: Gallery, count: int, seed: int) -> list[Subject]:
        """Up to `count`. In a large gallery, drawing revisions is as fair as drawing subjects, and needs no scan."""
        random = np.random.default_rng(seed)
        query = sa.select(subjects.c.number).where(subjects.c.gallery == gallery.uid)
        if gallery.subject_count > _MOST_DRAWS:
            draws = min(3 * count * gallery.revision // gallery.subject_count, _MOST_DRAWS)
            revisions = 1 + random.choice(gallery.revision, draws, replace=False)
            query = query.where(subjects.c.revision.in_(revisions.tolist()))
        with self._database.reading() as connection:
            numbers = sorted(connection.scalars(query))
        return self.numbered(gallery, sorted(random.permutation(numbers)[:count].tolist()))

    def changes_after(
        self, gallery: Gallery, revision: int, size: int, wanted: Callable[[Any], Any] | None = None
    ) -> list[tuple[int, int]]:
        """The revision and subject's number of the next writes and deletions, from one snapshot.

        `wanted` turns a column of numbers into a condition.
        """
        with self._database.reading() as connection:
            rows = history.changes_after(connection, gallery, revision, size, wanted)
        # In case Redis was away at the time of the deletion, or a reader wrote the templates back.
        if self._cache and (deleted := [number for _, number, is_deletion in rows if is_deletion]):
            self._cache.erase(gallery.uid, deleted)
        return [(changed_at, number) for changed_at, number, _ in rows]

    def marks(self, gallery: Gallery, asked: Collection[str]) -> tuple[history.Head, set[str]]:
        with self._database.reading() as connection:
            return history.marks(connection, gallery, asked)

    def _store_anew(self, connection: sa.Connection, gallery: Gallery, subject: Subject) -> None:
        """As of the gallery's next revision."""
        values = self.columns(connection, gallery, subject)
        values |= {"revision": gallery.revision + 1, "enroll_time": subject.enroll_time}
        connection.execute(subjects.update().where(subjects.c.number == subject.number), values)

    @contextmanager
    def _erasing(self, gallery_name: str) -> Iterator[tuple[sa.Connection, Gallery, list[int]]]:
        """One transaction, which ends by erasing the subjects whose numbers the block puts in the list."""
        numbers: list[int] = []
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, gallery_name, even_unreadable=True)
            yield connection, gallery, numbers
            if numbers:
                connection.execute(subjects.delete().where(subjects.c.number.in_(numbers)))
                tombstones = [
                    {"gallery": gallery.uid, "revision": revision, "subject": number}
                    for revision, number in enumerate(numbers, gallery.revision + 1)
                ]
                connection.execute(deletions.insert(), tombstones)
                advance(connection, gallery, len(numbers), added=-len(numbers))
                owe_rewrite(connection)
        self._database.empty_journal()
        if self._cache:
            self._cache.erase(gallery.uid, numbers)
        self._announce(gallery.name)

    def _load(self, gallery: Gallery, query: sa.Select[Any], **values: object) -> list[Subject]:
        """SQL says who there is; their templates come from Redis where it has them."""
        with self._database.reading() as connection:
            rows = connection.execute(query, values).all()
            if not self._cache or not rows:
                return [self._subject(row, row.templates) for row in rows]
            cached = self._cache.read(gallery.uid, {row.number: _version(row) for row in rows})
            found = {
                row.number: self._subject(row, cached[row.number]) for row in rows if row.number in cached
            }
            if missed := [
                row.number for row in rows if row.number not in found or found[row.number].unreadable
            ]:
                fresh = connection.execute(sa.select(subjects).where(subjects.c.number.in_(missed))).all()
                found |= {row.number: self.opened(row) for row in fresh}
                readable = [row for row in fresh if not found[row.number].unreadable]
                self._cache.write(
                    gallery.uid, [(row.number, _version(row), row.templates) for row in readable]
                )
        # One who was deleted between the two queries has no templates; the row stays, so that paging goes on.
        return [found.get(row.number) or Subject(row.name, (), row.number) for row in rows]

    def _subject(self, row: Any, sealed: bytes | str) -> Subject:
        """SQLite lets a column hold any type."""
        number, gallery, name, _, create_time, enroll_time, *_ = row
        if not _has_sound_numbers(row):
            return Subject(name, (), number, unreadable=DAMAGED)
        try:
            plain = self._vault.open(sealed if isinstance(sealed, bytes) else b"", _context(gallery, name))
        except Unopenable as cause:
            return Subject(name, (), number, create_time, enroll_time, str(cause))
        stored = StoredTemplates.FromString(plain)
        details = Details(dict(stored.attributes), row.expire_time)
        return Subject(
            name, from_stored(stored, self._positions), number, create_time, enroll_time, details=details
        )


def _version(row: Any) -> bytes:
    return version(row.revision, row.enroll_time) if _has_sound_numbers(row) else b"none"


def _has_sound_numbers(row: Any) -> bool:
    _, _, _, revision, *times = row[:6]
    return (
        isinstance(revision, int)
        and isinstance(row.expire_time, float | None)
        and all(isinstance(each, float) and 0 <= each < _LAST_TIME for each in times)
    )


def _row(connection: sa.Connection, gallery: Gallery, name: str) -> Any:
    return connection.execute(_BY_NAME, {"uid": gallery.uid, "subject": name}).first()


def _expired(connection: sa.Connection, gallery: Gallery) -> list[int]:
    query = sa.select(subjects.c.number).where(subjects.c.gallery == gallery.uid).limit(PAGE)
    overdue = list(connection.scalars(query.where(subjects.c.expire_time <= time.time())))
    if overdue or not (days := gallery.policy.expire_days):
        return overdue
    # The sum keeps the planner from an index in which nearly all are NULL.
    old = (subjects.c.expire_time + 0).is_(None), subjects.c.enroll_time < time.time() - days * DAY_SECONDS
    return list(connection.scalars(query.where(*old)))


def _context(gallery_uid: str, name: str) -> str:
    return f"subject {gallery_uid} {name}"


def _not_found(gallery: Gallery, name: str) -> NotFound:
    return NotFound("SUBJECT_NOT_FOUND", f"The gallery {gallery.name!r} has no subject {name!r}.")
