"""The id and trace context that go out with each call."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote

CALL_ID_HEADER = "x-request-id"
MAX_CALL_ID = 128

_TAGS: ContextVar[tuple[str, str]] = ContextVar("tags", default=("", ""))


@contextmanager
def tagged(call_id: str = "", *, traceparent: str = "") -> Iterator[None]:
    """The calls made in the block carry this id, and this W3C trace context."""
    token = _TAGS.set((call_id, traceparent))
    try:
        yield
    finally:
        _TAGS.reset(token)


def call_id(given: str) -> str:
    """A random one or, in a form that stays one word in a header or a log, the one given."""
    return quote(given.strip(), safe=":=+/@;%", errors="replace")[:MAX_CALL_ID] or secrets.token_hex(8)


def next_tags() -> dict[str, str]:
    """The client picks the id, so that it knows it even of a call that got no reply."""
    given, traceparent = _TAGS.get()
    return {CALL_ID_HEADER: call_id(given)} | ({"traceparent": traceparent} if traceparent else {})
