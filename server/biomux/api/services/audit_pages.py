"""What the listings of the audit log share."""

from collections.abc import Callable, Sequence
from typing import Any

from biomux.api.guard import CALLER
from biomux.api.messages import seconds_of
from biomux.api.services.paging import page_size
from biomux.errors import require
from biomux.names import parse_gallery, subject_id
from biomux.security.audit_reader import AuditFilter, Cursor


def audit_filter(request: Any, **more: Any) -> AuditFilter:
    """Within the caller's galleries. The guard has checked the one that the request names."""
    start, end = (seconds_of(request, name) for name in ("start_time", "end_time"))
    require(start is None or end is None or start <= end, "start_time is after end_time")
    require(
        all(each.isprintable() for each in more.values() if isinstance(each, str)),
        "a filter has a control character",
    )
    galleries = [parse_gallery(request.gallery)] if request.gallery else CALLER.get().galleries
    return AuditFilter(start, end, galleries, request.subject and subject_id(request.subject), **more)


def audit_page(
    fetch: Callable[[Cursor | None, int], Sequence[Any]], request: Any
) -> tuple[Sequence[Any], str]:
    size = page_size(request.page_size)
    rows = fetch(Cursor.read(request.page_token, "page_token"), size + 1)
    return rows[:size], cursor_of(rows[size - 1]).text if rows[size:] else ""


def cursor_of(row: Any) -> Cursor:
    return Cursor(row.number, row.time)


def gallery_of(row: Any, wanted: AuditFilter) -> str:
    """The first that the caller asked for, and so may know of."""
    named = [
        name
        for name in (row.galleries or row.gallery).split()
        if name in wanted.galleries or not wanted.galleries
    ]
    return f"galleries/{named[0]}" if named else ""
