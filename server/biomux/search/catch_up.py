"""How any index follows the SQL record: a page of changes at a time, in order of revision.

An index has one or more shards, each with its own progress.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from biomux.storage.sql.subjects import Subjects
from biomux.storage.values import Gallery, Subject


class Progress(NamedTuple):
    cursor: int = 0
    """The last change applied. A subject who was rewritten since may still be missing."""
    revision: int = 0
    """Everyone who was enrolled at this revision is here, unless deleted since."""


class Changes(NamedTuple):
    """Takes these shards from the cursor `start` to `reached`, by replacing `numbers` with `subjects`."""

    shards: Sequence[int]
    start: int
    reached: Progress
    numbers: Sequence[int] = ()
    subjects: Sequence[Subject] = ()


def shard_of(number: Any, count: int) -> Any:
    """Of a subject's number, or of a column of them. Scrambled, as galleries take numbers in turns."""
    return number * 40503 // 4096 % count


def shards_behind(shards: Sequence[Progress], gallery: Gallery) -> list[int]:
    return [shard for shard, progress in enumerate(shards) if progress.revision < gallery.revision]


def next_changes(record: Subjects, gallery: Gallery, shards: Sequence[Progress], size: int) -> Changes | None:
    """The next page for the shards that are furthest behind, or None if all have the gallery's revision."""
    if not (behind := shards_behind(shards, gallery)):
        return None
    start = min(shards[shard].cursor for shard in behind)
    group = [shard for shard in behind if shards[shard].cursor == start]

    def in_group(number: Any) -> Any:
        return shard_of(number, len(shards)).in_(group)

    changes = record.changes_after(gallery, start, size + 1, in_group if len(group) < len(shards) else None)
    # Until the last page, someone enrolled long ago and rewritten lately may be missing.
    revision = gallery.revision if len(changes) <= size else 0
    if not revision:  # a merge makes two changes at one revision, and a page must not part them
        changes = [change for change in changes if change[0] < changes[-1][0]]
    cursor = max(start, revision, *(changed_at for changed_at, _ in changes))
    numbers = [number for _, number in changes]
    return Changes(group, start, Progress(cursor, revision), numbers, record.numbered(gallery, numbers))
