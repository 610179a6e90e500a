"""The SQL record of galleries."""

import json
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from biomux.errors import AlreadyExists, Conflict, InvalidRequest, NotConfigured, NotFound
from biomux.sdk import Curve, curves_from_json, curves_to_json
from biomux.storage.sql.audit_events import end_events
from biomux.storage.sql.database import Database
from biomux.storage.sql.history import keep_mark, new_mark
from biomux.storage.sql.schema import galleries
from biomux.storage.sql.table_rewrite import owe_rewrite
from biomux.storage.values import Gallery, Policy

_BY_NAME = sa.select(galleries).where(galleries.c.name == sa.bindparam("name"))
_ADVANCE = galleries.update().where(galleries.c.uid == sa.bindparam("gallery"))


class Galleries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, policy: Policy) -> Gallery:
        try:
            with self._database.writing() as connection:
                insert_gallery(connection, Gallery(name, policy=policy))
        except sa.exc.IntegrityError:
            raise AlreadyExists("GALLERY_EXISTS", f"There is already a gallery {name!r}.") from None
        return self.get(name)

    def get(self, name: str) -> Gallery:
        with self._database.reading() as connection:
            return _readable(_gallery(connection.execute(_BY_NAME, {"name": name}).first(), name))

    def page(self, after: str = "", size: int | None = None, among: Collection[str] = ()) -> list[Gallery]:
        """One whose rules can't be read is listed too, so that it can be seen and deleted."""
        query = sa.select(galleries).where(galleries.c.name > after).order_by(galleries.c.name).limit(size)
        query = query.where(galleries.c.name.in_(among)) if among else query
        with self._database.reading() as connection:
            return [_gallery(row, row.name) for row in connection.execute(query)]

    def update(self, name: str, change: Callable[[Gallery], Gallery]) -> Gallery:
        """Stores the policy and curves that `change` returns. No other write comes in between."""
        with self._database.writing() as connection:
            gallery = change(locked_gallery(connection, name))
            connection.execute(galleries.update().filter_by(uid=gallery.uid), rules_as_text(gallery))
        return gallery

    def delete(self, name: str, *, force: bool) -> Gallery:
        with self._database.writing() as connection:
            gallery = locked_gallery(connection, name, even_unreadable=True)
            if gallery.subject_count and not force:
                raise Conflict(
                    "GALLERY_NOT_EMPTY",
                    f"The gallery {name!r} has {gallery.subject_count} subjects. Set force to erase them too.",
                )
            connection.execute(galleries.delete().where(galleries.c.uid == gallery.uid))
            end_events(connection, name)
            owe_rewrite(connection)
        self._database.empty_journal()
        return gallery


def locked_gallery(connection: sa.Connection, name: str, *, even_unreadable: bool = False) -> Gallery:
    """The gallery's row is the lock that puts its writes, on all replicas, in one order."""
    gallery = _gallery(connection.execute(_BY_NAME.with_for_update(), {"name": name}).first(), name)
    return gallery if even_unreadable else _readable(gallery)


def advance(connection: sa.Connection, gallery: Gallery, writes: int, *, added: int = 0) -> None:
    """`gallery` is as `locked_gallery` gave it. Each subject that is written takes a revision of its own."""
    counts = {"revision": gallery.revision + writes, "subject_count": gallery.subject_count + added}
    connection.execute(_ADVANCE, {"gallery": gallery.uid, "mark": new_mark(), **counts})
    keep_mark(connection, gallery, counts["revision"])


def insert_gallery(connection: sa.Connection, gallery: Gallery) -> None:
    row = {"uid": uuid.uuid4().hex, "name": gallery.name, "create_time": time.time(), "mark": new_mark()}
    connection.execute(
        galleries.insert().values(**row, **rules_as_text(gallery), revision=0, subject_count=0)
    )


def rules_as_text(gallery: Gallery) -> dict[str, str]:
    curves = {space: curves_to_json(curves) for space, curves in gallery.curves.items()}
    return {"policy": json.dumps(asdict(gallery.policy)), "curves": json.dumps(curves)}


def with_rules(name: str, policy: str, curves: str) -> Gallery:
    return Gallery(name, "", _policy(policy), _curves(curves))


def _readable(gallery: Gallery) -> Gallery:
    if gallery.unreadable:
        raise NotConfigured(
            "GALLERY_UNREADABLE",
            f"The stored rules of the gallery {gallery.name!r} can't be read. Run `biomux check`.",
        )
    return gallery


def _gallery(row: Any, name: str) -> Gallery:
    if row is None:
        raise NotFound("GALLERY_NOT_FOUND", f"There is no gallery {name!r}.")
    uid, _, policy, curves, *state, _ = row
    try:
        return Gallery(name, uid, _policy(policy), _curves(curves), *state)
    except (ValueError, TypeError, LookupError, AttributeError, InvalidRequest):
        return replace(Gallery(name, uid, Policy(), {}, *state), unreadable=True)


@lru_cache(maxsize=256)
def _policy(text: str) -> Policy:
    fields = json.loads(text)
    return Policy(required_traits=fields.pop("required_traits"), **fields)  # every format has this one


@lru_cache(maxsize=256)
def _curves(text: str) -> Mapping[str, Mapping[str, Curve]]:
    return {space: curves_from_json(curves) for space, curves in json.loads(text).items()}
