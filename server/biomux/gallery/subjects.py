"""The SQL record of subjects. Every write raises the gallery's revision by one."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from biomux.errors import NotFound
from biomux.gallery.cache import TemplateCache
from biomux.gallery.database import Database
from biomux.gallery.galleries import locked_gallery
from biomux.gallery.schema import deletions, galleries, requests, subjects
from biomux.gallery.values import Entry, Gallery, Subject, from_stored, to_stored
from biomux.gallery.vault import Vault
from biomux_client.v1.stored_pb2 import StoredTemplates

PAGE = 2000
REQUEST_MEMORY_SECONDS = 86400

_NAMED = sa.and_(subjects.c.gallery == sa.bindparam("uid"), subjects.c.name == sa.bindparam("subject"))
_BY_NAME = sa.select(subjects).where(_NAMED)
_WITHOUT_TEMPLATES = sa.select(*(column for column in subjects.c if column is not subjects.c.templates))
_ADVANCE = (
    galleries.update()
    .where(galleries.c.uid == sa.bindparam("gallery"))
    .values(
        revision=galleries.c.revision + 1, subject_count=galleries.c.subject_count + sa.bindparam("added")
    )
)


class Subjects:
    def __init__(self, database: Database, vault: Vault, cache: TemplateCache | None) -> None:
        self._database = database
        self._vault = vault
        self._cache = cache
        self._select = _WITHOUT_TEMPLATES if cache else sa.select(subjects)

    def save(
        self,
        gallery_name: str,
        name: str,
        revise: Callable[[Gallery, tuple[Entry, ...]], Sequence[Entry]],
        request_id: str = "",
    ) -> None:
        """Stores what `revise` makes of the subject's templates. No other write comes in between."""
        with self._change(gallery_name, f"save {name}", request_id) as (connection, gallery, repeated):
            if repeated:
                return
            row = connection.execute(_BY_NAME, {"uid": gallery.uid, "subject": name}).first()
            entries = revise(gallery, self._subject(row, row.templates).entries if row else ())
            sealed = self._vault.seal(to_stored(entries).SerializeToString(), _context(gallery.uid, name))
            values = {"revision": gallery.revision + 1, "templates": sealed}
            if row:
                number = row.number
                connection.execute(subjects.update().where(subjects.c.number == number), values)
            else:
                values |= {"gallery": gallery.uid, "name": name, "create_time": time.time()}
                number = connection.execute(
                    subjects.insert().returning(subjects.c.number), values
                ).scalar_one()
            connection.execute(_ADVANCE, {"gallery": gallery.uid, "added": 0 if row else 1})
        if self._cache:
            self._cache.write(gallery.uid, [(number, gallery.revision + 1, sealed)])

    def delete(self, gallery_name: str, name: str, request_id: str = "") -> None:
        with self._change(gallery_name, f"delete {name}", request_id) as (connection, gallery, repeated):
            if repeated:
                return
            erase = subjects.delete().where(_NAMED).returning(subjects.c.number)
            number = connection.execute(erase, {"uid": gallery.uid, "subject": name}).scalar()
            if number is None:
                raise _not_found(gallery, name)
            tombstone = {"gallery": gallery.uid, "revision": gallery.revision + 1, "subject": number}
            connection.execute(deletions.insert(), tombstone)
            connection.execute(_ADVANCE, {"gallery": gallery.uid, "added": -1})
        self._database.scrub()
        if self._cache:
            self._cache.erase(gallery.uid, [number])

    def get(self, gallery: Gallery, name: str) -> Subject:
        found = self._load(gallery, self._select.where(_NAMED), uid=gallery.uid, subject=name)
        if not found:
            raise _not_found(gallery, name)
        return found[0][1]

    def page(self, gallery: Gallery, after: str, size: int) -> list[Subject]:
        query = self._select.where(subjects.c.gallery == gallery.uid, subjects.c.name > after)
        return [subject for _, subject in self._load(gallery, query.order_by(subjects.c.name).limit(size))]

    def numbered(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        """Those that still exist."""
        return [
            subject
            for start in range(0, len(numbers), PAGE)
            for _, subject in self._load(
                gallery, self._select.where(subjects.c.number.in_(numbers[start : start + PAGE]))
            )
        ]

    def changed_since(self, gallery: Gallery, revision: int) -> Iterator[list[Subject]]:
        """In pages, up to the latest write: a subject may have been rewritten since `gallery` was read."""
        query = (
            self._select.where(subjects.c.gallery == gallery.uid).order_by(subjects.c.revision).limit(PAGE)
        )
        while page := self._load(gallery, query.where(subjects.c.revision > revision)):
            yield [subject for _, subject in page]
            revision = page[-1][0]
            if len(page) < PAGE:
                return

    def deleted_since(self, gallery: Gallery, revision: int) -> list[int]:
        query = sa.select(deletions.c.subject).where(
            deletions.c.gallery == gallery.uid, deletions.c.revision > revision
        )
        with self._database.reading() as connection:
            numbers = list(connection.scalars(query))
        if self._cache and numbers:  # in case Redis was away at the time, or a reader wrote it back
            self._cache.erase(gallery.uid, numbers)
        return numbers

    @contextmanager
    def _change(
        self, gallery_name: str, action: str, request_id: str
    ) -> Iterator[tuple[sa.Connection, Gallery, bool]]:
        with self._database.writing() as connection:
            gallery, repeated = locked_gallery(connection, gallery_name), False
            if request_id:
                request = {
                    "gallery": gallery.uid,
                    "digest": hashlib.sha256(f"{request_id}\0{action}".encode()).hexdigest(),
                }
                connection.execute(
                    requests.delete().where(requests.c.time < time.time() - REQUEST_MEMORY_SECONDS)
                )
                repeated = connection.execute(sa.select(requests).filter_by(**request)).first() is not None
                if not repeated:
                    connection.execute(requests.insert(), {**request, "time": time.time()})
            yield connection, gallery, repeated

    def _load(self, gallery: Gallery, query: sa.Select[Any], **values: str) -> list[tuple[int, Subject]]:
        """Revisions and subjects. SQL says who there is; their templates come from Redis where it has them."""
        with self._database.reading() as connection:
            rows = connection.execute(query, values).all()
            if not self._cache or not rows:
                return [(row.revision, self._subject(row, row.templates)) for row in rows]
            sealed = self._cache.read(gallery.uid, {row.number: row.revision for row in rows})
            if missed := [row.number for row in rows if row.number not in sealed]:
                columns = sa.select(subjects.c.number, subjects.c.revision, subjects.c.templates)
                fresh = [
                    tuple(row) for row in connection.execute(columns.where(subjects.c.number.in_(missed)))
                ]
                self._cache.write(gallery.uid, fresh)
                sealed |= {number: templates for number, _, templates in fresh}
        # One who was deleted between the two queries has no templates; the row stays, so that paging goes on.
        return [(row.revision, self._subject(row, sealed.get(row.number))) for row in rows]

    def _subject(self, row: Any, sealed: bytes | None) -> Subject:
        number, gallery, name, _, create_time, *_ = row
        plain = self._vault.open(sealed, _context(gallery, name)) if sealed else b""
        return Subject(name, from_stored(StoredTemplates.FromString(plain)), number, create_time)


def _context(gallery_uid: str, name: str) -> str:
    return f"subject {gallery_uid} {name}"


def _not_found(gallery: Gallery, name: str) -> NotFound:
    return NotFound("SUBJECT_NOT_FOUND", f"The gallery {gallery.name!r} has no subject {name!r}.")
