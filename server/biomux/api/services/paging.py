"""Pages of a listing, and their tokens."""

import base64
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from biomux.errors import InvalidRequest

DEFAULT_PAGE, MAX_PAGE = 100, 1000


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)


def page(fetch: Callable[[str, int], Sequence[Named]], size: int, token: str) -> tuple[Sequence[Named], str]:
    """A page and the next one's token. A token is the last id seen, so writes meanwhile skip or repeat nobody."""
    size = page_size(size)
    try:
        after = base64.b64decode(token, b"-_", validate=True).decode()
        if "\0" in after:
            raise ValueError
    except ValueError:
        raise InvalidRequest("BAD_PAGE", "page_token is not from an earlier page.") from None
    found = fetch(after, size + 1)
    if len(found) <= size:
        return found, ""
    return found[:size], base64.urlsafe_b64encode(found[size - 1].name.encode()).decode()


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidRequest("BAD_PAGE", "page_size can't be negative.")
    return min(asked or DEFAULT_PAGE, MAX_PAGE)
