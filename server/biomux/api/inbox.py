"""Holds a stream's captures between the socket and the engine, in bounded memory."""

import asyncio
from contextlib import suppress

from biomux.telemetry.metrics import DROPPED_FRAMES
from biomux_client.v1.captures_pb2 import Capture

MAX_CAPTURES = 256
MAX_BYTES = 16 << 20


class Inbox:
    """A newer frame takes the place of one that still waits. Audio is never dropped: the sender waits."""

    def __init__(self, *, every_frame: bool) -> None:
        self._every_frame = every_frame
        self._waiting: list[tuple[Capture, int]] = []
        self._closed = False
        self._failure: Exception | None = None
        self._changed = asyncio.Condition()

    async def put(self, capture: Capture, *, is_frame: bool) -> None:
        async with self._changed:
            if is_frame and not self._every_frame:
                kept = [
                    each
                    for each in self._waiting
                    if (each[0].trait, each[0].position) != (capture.trait, capture.position)
                ]
                DROPPED_FRAMES.inc(len(self._waiting) - len(kept))
                self._waiting = kept
            await self._changed.wait_for(self._has_room)
            self._waiting.append((capture, capture.ByteSize()))
            self._changed.notify_all()

    async def close(self, failure: Exception | None = None) -> None:
        async with self._changed:
            self._closed, self._failure = True, failure
            self._changed.notify_all()

    async def take(self, patience: float | None) -> list[Capture] | None:
        """All that waits, in order; nothing if none comes in `patience` seconds; None once the stream has ended."""
        async with self._changed:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._changed.wait_for(lambda: self._waiting or self._closed)
            self.raise_failure()
            if self._closed and not self._waiting:
                return None
            taken, self._waiting = self._waiting, []
            self._changed.notify_all()
            return [capture for capture, _ in taken]

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _has_room(self) -> bool:
        if self._every_frame:  # one at a time, so that the result doesn't depend on timing
            return not self._waiting
        return len(self._waiting) < MAX_CAPTURES and sum(size for _, size in self._waiting) < MAX_BYTES
