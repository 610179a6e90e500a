"""Runs the engine's blocking work off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from biomux.errors import Overloaded
from biomux.telemetry.metrics import QUEUE_DEPTH

T = TypeVar("T")


class Threads:
    def __init__(self, count: int, max_queue: int) -> None:
        self._executor = ThreadPoolExecutor(count, "biomux")
        self._max_queue = max_queue
        self._depth = 0

    def admit(self) -> None:
        """Refuses a new call when the queue is full. One that was admitted is always finished."""
        if self._depth >= self._max_queue:
            raise Overloaded("QUEUE_FULL", "The server is at its limit. Try again shortly.")

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """A job whose call is cancelled, or past its deadline, while it waits is never started."""
        self._depth += 1
        QUEUE_DEPTH.set(self._depth)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._executor, job, *arguments)
        finally:
            self._depth -= 1
            QUEUE_DEPTH.set(self._depth)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
