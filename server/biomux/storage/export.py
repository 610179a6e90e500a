"""A gallery in one encrypted file, which any database can take back.

After its heading the file is a run of sealed `ExportedRecord`s, each led by its length. A record is
bound to its file and its place there, and the last holds the count, so no change goes unnoticed.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import BinaryIO

import sqlalchemy as sa

from biomux.errors import AlreadyExists, InvalidRequest
from biomux.storage.details import Details
from biomux.storage.encryption import Unopenable, Vault
from biomux.storage.sql.galleries import advance, insert_gallery, locked_gallery, rules_as_text, with_rules
from biomux.storage.sql.reviews import Review, restore_review
from biomux.storage.sql.schema import galleries, subjects
from biomux.storage.store import Store
from biomux.storage.values import Gallery, Subject, from_stored, to_stored
from biomux_client.v1.stored_pb2 import ExportedGallery, ExportedRecord, ExportedReview, ExportedSubject

HEADING = b"Biomux gallery, format 1\n"
MAX_RECORD_BYTES = 64 << 20
PAGE = 500
_SALT_BYTES, _LENGTH_BYTES = 16, 4


def all_subjects(store: Store, gallery: Gallery) -> Iterator[Subject]:
    """From one query, so as they stood at one moment."""
    query = sa.select(subjects).filter_by(gallery=gallery.uid).order_by(subjects.c.name)
    with store.database.reading() as connection:
        yield from map(store.subjects.opened, connection.execute(query.execution_options(yield_per=PAGE)))


def write_export(
    file: BinaryIO,
    vault: Vault,
    gallery: Gallery,
    members: Iterable[Subject],
    pairs: Iterable[Review] = (),
) -> int:
    """Returns the number of subjects."""
    others: dict[str, list[ExportedReview]] = {}
    for pair in pairs:
        others.setdefault(pair.subject, []).append(
            ExportedReview(other=pair.other, evidence=pair.evidence, time=pair.time, different=pair.different)
        )
    salt, places, written = secrets.token_bytes(_SALT_BYTES), count(), 0

    def write(record: ExportedRecord) -> None:
        sealed = vault.seal(record.SerializeToString(), _context(salt, next(places)))
        file.write(len(sealed).to_bytes(_LENGTH_BYTES) + sealed)

    file.write(HEADING + salt)
    write(ExportedRecord(gallery=ExportedGallery(name=gallery.name, **rules_as_text(gallery))))
    for name, entries, _, created, enrolled, _, details in map(Subject.readable, members):
        subject = ExportedSubject(
            name=name,
            create_time=created,
            enroll_time=enrolled,
            templates=to_stored(entries, details.attributes),
            expire_time=details.expire_time,
            reviews=others.get(name),
        )
        write(ExportedRecord(subject=subject))
        written += 1
    write(ExportedRecord(subject_count=written))
    return written


def read_export(
    file: BinaryIO, open_vault: Callable[[], Vault]
) -> tuple[Gallery, Iterator[Subject], list[Review]]:
    """The subjects are read as they are asked for, and a fault raises when it is reached.

    The list of pairs in review fills meanwhile.
    """
    if file.read(len(HEADING)) != HEADING:
        raise InvalidRequest("BAD_EXPORT", "This is not a file that this version's `biomux export` wrote.")
    salt, places, vault = file.read(_SALT_BYTES), count(), open_vault()
    pairs: list[Review] = []

    def read() -> ExportedRecord:
        sealed = file.read(min(int.from_bytes(file.read(_LENGTH_BYTES)), MAX_RECORD_BYTES))
        try:
            return ExportedRecord.FromString(vault.open(sealed, _context(salt, next(places))))
        except Unopenable:
            raise InvalidRequest(
                "BAD_EXPORT", f"The export is damaged or cut short, or {vault.path} is not its key."
            ) from None

    def members() -> Iterator[Subject]:
        while (record := read()).HasField("subject"):
            each = record.subject
            pairs.extend(Review(0, each.name, r.other, r.evidence, r.time, r.different) for r in each.reviews)
            details = Details(dict(each.templates.attributes), each.expire_time or None)
            yield Subject(
                each.name, from_stored(each.templates), 0, each.create_time, each.enroll_time, details=details
            )

    first = read().gallery
    return with_rules(first.name, first.policy, first.curves), members(), pairs


def restore(store: Store, source: Gallery, members: Iterable[Subject], pairs: Sequence[Review] = ()) -> int:
    """All or nothing, into a new or an empty gallery. Returns the number of subjects."""
    with store.database.writing() as connection:
        if not connection.scalar(sa.select(galleries.c.uid).filter_by(name=source.name)):
            insert_gallery(connection, source)
        gallery = replace(locked_gallery(connection, source.name), policy=source.policy, curves=source.curves)
        if gallery.subject_count:
            raise AlreadyExists(
                "GALLERY_NOT_EMPTY", f"The gallery {gallery.name!r} has subjects. Restore into another."
            )
        connection.execute(galleries.update().filter_by(uid=gallery.uid), rules_as_text(gallery))
        rows = (
            {
                "gallery": gallery.uid,
                "revision": revision,
                "create_time": subject.create_time,
                "enroll_time": subject.enroll_time,
                **store.subjects.columns(connection, gallery, subject),
            }
            for revision, subject in enumerate(members, gallery.revision + 1)
        )
        restored = 0
        while page := list(islice(rows, PAGE)):
            connection.execute(subjects.insert(), page)
            restored += len(page)
        for pair in pairs:
            restore_review(connection, gallery, pair)
        advance(connection, gallery, restored, added=restored)
    return restored


def _context(salt: bytes, place: int) -> str:
    return f"export {salt.hex()} {place}"
