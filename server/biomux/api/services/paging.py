"""Pages of a listing, and their tokens."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

from biomux.engine.subjects import PairInReview, SubjectStatus
from biomux.errors import InvalidRequest
from biomux.names import subject_id
from biomux.storage.values import Gallery

Named = TypeVar("Named", Gallery, SubjectStatus, PairInReview)

DEFAULT_PAGE, MAX_PAGE = 100, 1000


def page(fetch: Callable[[str, int], Sequence[Named]], size: int, token: str) -> tuple[Sequence[Named], str]:
    """A page and the next one's token. A token is the last id seen, so writes meanwhile skip or repeat nobody."""
    if size < 0:
        raise InvalidRequest("BAD_PAGE", "page_size can't be negative.")
    try:
        after = token and subject_id(base64.b64decode(token, b"-_", validate=True).decode())
    except (ValueError, InvalidRequest):
        raise InvalidRequest("BAD_PAGE", "page_token is not from an earlier page.") from None
    size = min(size or DEFAULT_PAGE, MAX_PAGE)
    found = fetch(after, size + 1)
    return found[:size], base64.urlsafe_b64encode(found[size - 1].name.encode()).decode() if found[
        size:
    ] else ""
