"""Lets an extractor show its intermediate results to `biomux inspect`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from biomux.sdk.captures import Array

_shown: ContextVar[dict[str, Array] | None] = ContextVar("shown_stages", default=None)


def show(stage: str, picture: Array | Callable[[], Array]) -> None:
    """Offers a picture of a stage: uint8 RGB, or any 2-D array. A function is called only when inspecting."""
    if (shown := _shown.get()) is not None:
        shown[stage] = picture() if callable(picture) else picture


@contextmanager
def watching_stages() -> Iterator[dict[str, Array]]:
    """Collects what is shown inside the block."""
    shown: dict[str, Array] = {}
    token = _shown.set(shown)
    try:
        yield shown
    finally:
        _shown.reset(token)
