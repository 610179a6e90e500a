"""Runs the engine's blocking work off the event loop, and shares the threads fairly among API keys."""

import asyncio
import os
import sys
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from biomux.api.memory_budget import MemoryBudget
from biomux.current_job import JOB, RunningJob, stop_if_abandoned
from biomux.errors import Overloaded
from biomux.telemetry.calls import current_call
from biomux.telemetry.metrics import QUEUE_DEPTH, QUEUE_LIMIT
from biomux.telemetry.stages import note_wait

T = TypeVar("T")

DEADLINE_SHARE = 0.5
"""Of a call's time, the most that it may be expected to need when no thread is free."""
_NEWEST_WEIGHT = 0.05
_JOB_NICENESS = 5


@dataclass(eq=False)
class _Share:
    """One key's part of the queue."""

    waiting: deque[tuple[Callable[[], Any], "asyncio.Future[Any]"]] = field(default_factory=deque)
    running: int = 0
    last_turn: float = 0.0
    job_seconds: float = 0.0
    """A moving average."""

    @property
    def depth(self) -> int:
        return len(self.waiting) + self.running


class JobQueue:
    """`count` threads are shared. As many more are kept for keys that have none, so long jobs shut nobody out."""

    def __init__(self, count: int, max_queue: int, memory: MemoryBudget) -> None:
        self._executor = ThreadPoolExecutor(2 * count, "biomux", _give_way)
        self._count = count
        self._max_queue = max_queue
        self._memory = memory
        self._shares: dict[str, _Share] = defaultdict(_Share)
        self._busy: set[_Share] = set()
        self._depth = self._running = 0
        QUEUE_LIMIT.set(max_queue)

    def admit(self, seconds_left: float | None = None) -> None:
        """Refuses a new call that its key's share has no room or time for. One that was admitted is always finished.

        Otherwise an overloaded server would spend itself on answers that come too late for anyone.
        """
        share = self._shares[current_call().key]
        keys = len(self._busy) + (share not in self._busy)
        if self._depth >= self._max_queue and share.depth >= self._max_queue // keys:
            raise Overloaded("QUEUE_FULL", "The server is at its limit. Try again shortly.")
        if seconds_left is not None and not self._has_thread_for(share):
            ahead = min((share.depth + 1) * keys, self._depth + 1)
            if ahead * share.job_seconds / self._count > DEADLINE_SHARE * seconds_left:
                raise Overloaded(
                    "QUEUE_TOO_SLOW", "The server can't answer within the deadline. Try again shortly."
                )

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """If the call is cancelled, or passes its deadline, the work never starts or stops at its next step."""
        share, job, queued = (
            self._shares[current_call().key],
            RunningJob(self._memory.reserve),
            perf_counter(),
        )

        def on_thread() -> T:
            start = perf_counter()
            JOB.set(job)
            note_wait("queue", start - queued)
            try:
                stop_if_abandoned()
                return work(*arguments)
            finally:
                self._memory.reserve(job, 0)
                share.job_seconds += _NEWEST_WEIGHT * (perf_counter() - start - share.job_seconds)

        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        share.waiting.append(entry := (partial(copy_context().run, on_thread), result))
        self._change_depth(share, 1)
        try:
            return await result
        except asyncio.CancelledError:
            job.abandoned = True
            with suppress(ValueError):
                share.waiting.remove(entry)
                self._change_depth(share, -1)
            raise
        finally:
            del entry, result  # an error's traceback would hold them, and so the captures, in a cycle

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _has_thread_for(self, share: _Share) -> bool:
        return self._running < self._count * (1 if share.running else 2)

    def _change_depth(self, share: _Share, change: int) -> None:
        self._depth += change
        QUEUE_DEPTH.set(self._depth)
        (self._busy.add if share.depth else self._busy.discard)(share)
        while waiting := [each for each in self._busy if each.waiting and self._has_thread_for(each)]:
            self._start(min(waiting, key=lambda each: (each.running, each.last_turn)))

    def _start(self, share: _Share) -> None:
        work, result = share.waiting.popleft()
        share.running, share.last_turn = share.running + 1, perf_counter()
        self._running += 1
        started = asyncio.get_running_loop().run_in_executor(self._executor, work)
        started.add_done_callback(partial(self._finish, share, result))

    def _finish(self, share: _Share, result: "asyncio.Future[Any]", ended: "asyncio.Future[Any]") -> None:
        share.running -= 1
        self._running -= 1
        if ended.cancelled():
            result.cancel()
        elif (error := ended.exception()) and not result.done():
            result.set_exception(error)
        elif not result.done():
            result.set_result(ended.result())
        self._change_depth(share, -1)


def _give_way() -> None:
    """The event loop goes first. If it falls behind, calls grow old inside gRPC, where nothing can refuse them."""
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(_JOB_NICENESS)
