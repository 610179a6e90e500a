"""Reads a gallery by revision. Each subject, and each deletion, has a revision of its own."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from biomux.gallery.database import Database
from biomux.gallery.schema import deletions, subjects
from biomux.gallery.shards import shard_of
from biomux.gallery.values import Gallery

_MOST_DRAWS = 20_000


def changes_after(
    database: Database, gallery: Gallery, cursor: int, shards: Sequence[int], of: int, size: int
) -> list[tuple[int, int]]:
    """The revision and subject of the next writes and deletions in these shards, from one snapshot."""
    both = sa.union_all(
        *(
            sa.select(table.c.revision, number).where(
                table.c.gallery == gallery.uid,
                table.c.revision > cursor,
                shard_of(number, of).in_(shards) if len(shards) < of else sa.true(),
            )
            for table, number in ((subjects, subjects.c.number), (deletions, deletions.c.subject))
        )
    )
    with database.reading() as connection:
        return [(row[0], row[1]) for row in connection.execute(both.order_by("revision").limit(size))]


def drawn_numbers(database: Database, gallery: Gallery, count: int, seed: int) -> list[int]:
    """Up to `count` subjects at random. Drawing revisions is as fair as drawing subjects, and needs no scan."""
    draws = min(3 * count * gallery.revision // max(gallery.subject_count, 1), gallery.revision, _MOST_DRAWS)
    revisions = (1 + np.random.default_rng(seed).choice(gallery.revision, draws, replace=False)).tolist()
    query = sa.select(subjects.c.revision, subjects.c.number).where(
        subjects.c.gallery == gallery.uid, subjects.c.revision.in_(revisions)
    )
    with database.reading() as connection:
        numbers = {row.revision: row.number for row in connection.execute(query)}
    return sorted([numbers[revision] for revision in revisions if revision in numbers][:count])
