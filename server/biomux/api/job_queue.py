"""Runs the engine's blocking work off the event loop."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any, TypeVar

from biomux.errors import Overloaded
from biomux.telemetry.metrics import QUEUE_DEPTH, QUEUE_LIMIT, STAGE_SECONDS

T = TypeVar("T")

DEADLINE_SHARE = 0.5
"""Of a call's time, the most that it may be expected to need when no thread is free."""
_NEWEST_WEIGHT = 0.05
_JOB_NICENESS = 5
_WAIT_SECONDS = STAGE_SECONDS.labels("queue")


class JobQueue:
    def __init__(self, count: int, max_queue: int) -> None:
        self._executor = ThreadPoolExecutor(count, "biomux", _give_way)
        self._count = count
        self._max_queue = max_queue
        self._depth = 0
        self._job_seconds = 0.0
        """A moving average."""
        QUEUE_LIMIT.set(max_queue)

    def admit(self, seconds_left: float | None = None) -> None:
        """Refuses a new call that the queue has no room or time for. One that was admitted is always finished.

        Otherwise an overloaded server would spend itself on answers that come too late for anyone.
        """
        if self._depth >= self._max_queue:
            raise Overloaded("QUEUE_FULL", "The server is at its limit. Try again shortly.")
        needed = (self._depth + 1) * self._job_seconds / self._count
        if self._depth >= self._count and seconds_left is not None and needed > DEADLINE_SHARE * seconds_left:
            raise Overloaded(
                "QUEUE_TOO_SLOW", "The server can't answer within the deadline. Try again shortly."
            )

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """A job whose call is cancelled, or past its deadline, while it waits is never started."""
        queued = perf_counter()

        def timed_job() -> T:
            start = perf_counter()
            _WAIT_SECONDS.observe(start - queued)
            try:
                return job(*arguments)
            finally:
                self._job_seconds += _NEWEST_WEIGHT * (perf_counter() - start - self._job_seconds)

        self._depth += 1
        QUEUE_DEPTH.set(self._depth)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._executor, timed_job)
        finally:
            self._depth -= 1
            QUEUE_DEPTH.set(self._depth)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _give_way() -> None:
    """The event loop goes first. If it falls behind, calls grow old inside gRPC, where nothing can refuse them."""
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(_JOB_NICENESS)
