"""How any index follows the SQL record: a page of changes at a time, in order of revision.

An index has one or more shards, each with its own progress.
"""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from biomux.errors import Unavailable
from biomux.sdk import Template, unit
from biomux.storage.sql.subjects import Subjects
from biomux.storage.store import Store
from biomux.storage.values import Entry, Gallery, Subject
from biomux.telemetry.metrics import INDEX_RESETS

STAND_IN = Entry("", "", "unreadable", Template(unit(np.ones(8)).astype(np.float32), 0))
"""An index holds this for a subject whose templates can't be read, and so knows whom it can't search."""

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    cursor: int = 0
    """The last change applied. A subject who was rewritten since may still be missing."""
    revision: int = 0
    """Everyone who was enrolled at this revision is here, unless deleted since."""
    mark: str = ""
    """The gallery's, just after the changes were read."""


class Changes(NamedTuple):
    """Takes these shards from the cursor `start` to `reached`, by replacing `numbers` with `subjects`."""

    shards: Sequence[int]
    start: int
    reached: Progress
    numbers: Sequence[int] = ()
    subjects: Sequence[Subject] = ()


class Diverged(Exception):
    """The index holds a state that the database doesn't descend from, or no longer remembers."""


def entries_to_index(subject: Subject) -> Sequence[Entry]:
    return [STAND_IN] if subject.unreadable else subject.entries


def shard_of(number: Any, count: int) -> Any:
    """Of a subject's number, or of a column of them. Scrambled, as galleries take numbers in turns."""
    return number * 40503 // 4096 % count


def shards_behind(shards: Sequence[Progress], gallery: Gallery) -> list[int]:
    return [shard for shard, progress in enumerate(shards) if progress.revision < gallery.revision]


def is_in_step(shards: Sequence[Progress], gallery: Gallery) -> bool:
    """If not, they may still be ahead of this reading of the gallery: `next_changes` finds out."""
    return all((each.revision, each.mark) == (gallery.revision, gallery.mark) for each in shards) or not (
        gallery.revision or any(each.cursor for each in shards)
    )


def next_changes(record: Subjects, gallery: Gallery, shards: Sequence[Progress], size: int) -> Changes | None:
    """The next page for the shards that are furthest behind, or None if all have the gallery's revision."""
    if is_in_step(shards, gallery):
        return None
    if not (behind := shards_behind(shards, gallery)):
        _present_mark(record, gallery, shards)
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
    subjects = record.numbered(gallery, numbers)
    if any(each.unreadable for each in subjects):  # the fault may be this replica's alone
        record.check_key()
    return Changes(
        group, start, Progress(cursor, revision, _present_mark(record, gallery, shards)), numbers, subjects
    )


def note_divergence(store: Store, gallery: Gallery) -> None:
    INDEX_RESETS.inc()
    log.warning(
        "Gallery %s is not as its index last saw it, as after a restore. It is read anew", gallery.name
    )
    store.erase_cached(gallery)


def _present_mark(record: Subjects, gallery: Gallery, shards: Sequence[Progress]) -> str:
    held = {each.mark for each in shards if each.cursor}
    present, known = record.marks(gallery, {gallery.mark, *held})
    if gallery.mark not in known:
        raise Unavailable("DATABASE_RESTORED", f"The gallery {gallery.name!r} was replaced during the call.")
    # A gallery of format 1 has the same mark in every copy.
    if not held <= known or any(each.cursor > present.revision for each in shards):
        raise Diverged
    return present.mark
