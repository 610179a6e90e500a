"""Tells whether the database still descends from a state in which a gallery was seen.

Revisions can't, since a restored copy counts through them again. So each write also gives its gallery a
random mark, and the earlier marks are kept for a while.
"""

import secrets
import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from biomux.errors import NotFound
from biomux.storage.sql.schema import deletions, erasures, galleries, past_marks
from biomux.storage.values import DAY_SECONDS, Gallery

KEPT_SECONDS = DAY_SECONDS
"""An index that is further behind is built anew."""

_MARKS = sa.union_all(
    sa.select(galleries.c.mark, galleries.c.revision).where(galleries.c.uid == sa.bindparam("uid")),
    sa.select(past_marks.c.mark, sa.null()).where(
        past_marks.c.gallery == sa.bindparam("uid"),
        past_marks.c.mark.in_(sa.bindparam("marks", expanding=True)),
    ),
)


class Head(NamedTuple):
    mark: str
    revision: int


def new_mark() -> str:
    return secrets.token_hex(8)


def keep_mark(connection: sa.Connection, gallery: Gallery, replaced_at: int) -> None:
    row = {"gallery": gallery.uid, "mark": gallery.mark, "revision": replaced_at, "time": time.time()}
    connection.execute(past_marks.insert(), row)


def marks(connection: sa.Connection, gallery: Gallery, asked: Collection[str]) -> tuple[Head, set[str]]:
    """The gallery's present state, and which of the marks `asked` for it has or had."""
    rows = connection.execute(_MARKS, {"uid": gallery.uid, "marks": list(asked)}).all()
    if not rows:
        raise NotFound("GALLERY_NOT_FOUND", f"There is no gallery {gallery.name!r}.")
    return next(Head(*row) for row in rows if row.revision is not None), {row.mark for row in rows}


def forget_old_history(connection: sa.Connection) -> None:
    """With the deletions that only an index from that time would ask for. A rewrite that is owed needs them too."""
    owed_since = connection.scalar(sa.select(sa.func.min(erasures.c.time))) or time.time()
    old = past_marks.c.time < min(time.time() - KEPT_SECONDS, owed_since)
    floors = (
        sa.select(past_marks.c.gallery, sa.func.max(past_marks.c.revision)).where(old).group_by("gallery")
    )
    for uid, floor in connection.execute(floors).all():
        for table in (past_marks, deletions):
            connection.execute(table.delete().where(table.c.gallery == uid, table.c.revision <= floor))
