"""Holds a stream's captures between the socket and the engine, in bounded memory."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from biomux.api.memory_budget import MemoryBudget
from biomux.errors import Overloaded
from biomux.telemetry.metrics import DROPPED_FRAMES
from biomux_client.v1.captures_pb2 import Capture

MAX_CAPTURES = 256
MAX_BYTES = 16 << 20


class Received(NamedTuple):
    capture: Capture
    size: int
    arrival: float


class Inbox:
    """A newer frame takes the place of one that still waits. Audio is never dropped: the sender waits."""

    def __init__(self, memory: MemoryBudget, key: str, *, every_frame: bool) -> None:
        self._memory = memory
        self._key = key
        self._taken_bytes = 0
        self._every_frame = every_frame
        self._waiting: list[Received] = []
        self._closed = False
        self._failure: Exception | None = None
        self._changed = asyncio.Condition()

    async def put(self, capture: Capture, *, is_frame: bool) -> None:
        async with self._changed:
            droppable = is_frame and not self._every_frame
            if droppable and not _is_empty(capture):
                kept = [
                    each
                    for each in self._waiting
                    if (each.capture.trait, each.capture.position) != (capture.trait, capture.position)
                ]
                DROPPED_FRAMES.inc(len(self._waiting) - len(kept))
                self._memory.release(self._key, _bytes_of(self._waiting) - _bytes_of(kept))
                self._waiting = kept
            try:
                self._memory.hold(self._key, size := capture.ByteSize())
            except Overloaded:
                if not droppable:
                    raise
                DROPPED_FRAMES.inc()
                return
            self._waiting.append(Received(capture, size, time.monotonic()))
            self._changed.notify_all()

    async def wait_for_room(self) -> None:
        """Before the next capture is read, so that none is held here uncounted."""
        async with self._changed:
            await self._changed.wait_for(self._has_room)

    async def close(self, failure: Exception | None = None) -> None:
        async with self._changed:
            self._closed, self._failure = True, failure
            self._changed.notify_all()

    async def take(self, patience: float | None) -> list[Received] | None:
        """All that waits, in order; nothing if none comes in `patience` seconds; None once the stream has ended."""
        async with self._changed:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._changed.wait_for(lambda: self._waiting or self._closed)
            self.raise_failure()
            if self._closed and not self._waiting:
                return None
            taken, self._waiting = self._waiting, []
            self._taken_bytes += _bytes_of(taken)
            self._changed.notify_all()
            return taken

    def release(self, *, waiting_too: bool = False) -> None:
        """Gives back the memory of what was taken."""
        if waiting_too:
            self._taken_bytes, self._waiting = self._taken_bytes + _bytes_of(self._waiting), []
        self._memory.release(self._key, self._taken_bytes)
        self._taken_bytes = 0

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _has_room(self) -> bool:
        if self._every_frame:  # one at a time, so that the result doesn't depend on timing
            return not self._waiting
        return len(self._waiting) < MAX_CAPTURES and _bytes_of(self._waiting[:-1]) < MAX_BYTES


def _is_empty(capture: Capture) -> bool:
    """As a heartbeat is. The size is asked first, as reading a file copies it."""
    return capture.ByteSize() < 1024 and capture.HasField("file") and not capture.file


def _bytes_of(captures: list[Received]) -> int:
    return sum(each.size for each in captures)
