"""Resource names and page tokens."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

from biomux.engine.requests import gallery_id, subject_id
from biomux.errors import InvalidRequest
from biomux.gallery.values import DEFAULT_GALLERY, Gallery, Subject

Named = TypeVar("Named", Gallery, Subject)

DEFAULT_PAGE, MAX_PAGE = 100, 1000


def parse_gallery(name: str, default: str = DEFAULT_GALLERY) -> str:
    if not name and default:
        return default
    if not name.startswith("galleries/"):
        raise InvalidRequest("BAD_NAME", f'A gallery\'s name is "galleries/ID", not {name!r}.')
    return gallery_id(name.removeprefix("galleries/"))


def parse_subject(name: str) -> tuple[str, str]:
    gallery, found, subject = name.partition("/subjects/")
    if not found:
        raise InvalidRequest(
            "BAD_NAME", f'A subject\'s name is "galleries/GALLERY/subjects/ID", not {name!r}.'
        )
    return parse_gallery(gallery, default=""), subject_id(subject)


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
