"""What changed since a gallery was seen, and whether the database still descends from that state.

Revisions can't tell the latter, since a restored copy counts through them again. So each write also gives
its gallery a random mark, and the earlier marks are kept for a while.
"""

import secrets
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from biomux.errors import NotFound
from biomux.storage.sql.schema import deletions, erasures, galleries, is_after, past_marks, subjects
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


def changes_after(
    connection: sa.Connection, gallery: Gallery, revision: int, size: int, wanted: Callable[[Any], Any] | None
) -> Sequence[Any]:
    """Rows of a revision, a subject's number, and whether the change is a deletion."""
    head = sa.select(galleries.c.revision).filter_by(uid=gallery.uid).scalar_subquery()
    stored, erased = subjects.c, deletions.c
    parts = (
        (
            stored,
            stored.number,
            stored.revision,
            sa.and_(is_after(stored.revision, revision), stored.revision <= head),
        ),
        (stored, stored.number, head, stored.revision > head),  # a damaged revision hides nobody
        (
            erased,
            erased.subject,
            erased.revision,
            sa.and_(erased.revision > revision, erased.revision <= head),
        ),
    )
    both = sa.union_all(
        *(
            sa.select(changed_at.label("revision"), number, sa.literal(table is erased)).where(
                table.gallery == gallery.uid, condition, wanted(number) if wanted else sa.true()
            )
            for table, number, changed_at, condition in parts
        )
    )
    return connection.execute(both.order_by("revision").limit(size)).all()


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
