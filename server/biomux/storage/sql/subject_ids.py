"""Finds subjects by their ids as people type them. Python compares the text, so both databases agree."""

from collections.abc import Collection
from itertools import islice

import sqlalchemy as sa

from biomux.names import folded, plain
from biomux.storage.sql.schema import galleries, subjects
from biomux.storage.values import Gallery

_FEW = 2000
_SCANNED_AT_ONCE = 5000

# A union, so that each half uses its index.
_SPELLINGS = sa.union_all(
    *(
        sa.select(subjects.c.name, subjects.c.number)
        .join(galleries)
        .where(galleries.c.name == sa.bindparam("gallery"), column == sa.bindparam("plain"))
        for column in (subjects.c.name, subjects.c.plain_name)
    )
)


def name_columns(name: str) -> dict[str, str | None]:
    return {"name": name, "plain_name": None if plain(name) == name else plain(name)}


def enrolled_as(connection: sa.Connection, gallery_name: str, typed: str) -> tuple[str, int | None]:
    """The subject's id as it was enrolled, and their number. Format 1 may hold several spellings, each a subject."""
    found = {
        row.name: row.number
        for row in connection.execute(_SPELLINGS, {"gallery": gallery_name, "plain": plain(typed)})
    }
    name = typed if typed in found else min(found, default=typed)
    return name, found.get(name)


def numbers_in_order(
    connection: sa.Connection,
    gallery: Gallery,
    after: str,
    size: int,
    containing: str,
    among: Collection[int] | None,
) -> list[int]:
    query = sa.select(subjects.c.name, subjects.c.number).where(
        subjects.c.gallery == gallery.uid, subjects.c.name > after
    )
    if among is not None and len(among) <= _FEW:
        query = query.where(subjects.c.number.in_(among))
    part = folded(containing)
    with connection.execute(
        query.order_by(subjects.c.name).execution_options(yield_per=_SCANNED_AT_ONCE)
    ) as rows:
        fitting = (
            number
            for name, number in rows
            if (among is None or number in among) and part in folded(str(name))
        )
        return list(islice(fitting, size))
