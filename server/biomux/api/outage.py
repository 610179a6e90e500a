"""Lets an open stream sit out a brief outage of the database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from biomux.errors import Unavailable


class Outage:
    def __init__(self, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        self._since: float | None = None

    @contextmanager
    def borne(self) -> Iterator[None]:
        """Swallows the block's failure, until it has failed for too long on end."""
        start = time.monotonic()
        try:
            yield
        except Unavailable as error:
            self._since = self._since or start
            if (
                not error.reason.startswith("DATABASE_")
                or time.monotonic() - self._since > self._patience_seconds
            ):
                raise
        else:
            self._since = None
