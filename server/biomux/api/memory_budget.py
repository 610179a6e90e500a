"""One worker's memory for captures: the messages that calls have sent, and what decoding makes of them."""

import threading
import time
from collections import Counter, defaultdict

from biomux.current_job import RunningJob
from biomux.errors import Overloaded
from biomux.telemetry.calls import current_call
from biomux.telemetry.metrics import MEMORY_HELD
from biomux.telemetry.stages import timed

SMALL_SHARE = 1 / 16
"""A job that needs less never waits, so an ordinary frame doesn't queue behind a poster."""
_LOOK_SECONDS = 0.1


class MemoryBudget:
    def __init__(self, size: int) -> None:
        self._size = size
        self._messages: Counter[str] = Counter()
        self._jobs: dict[RunningJob, int] = {}
        self._waiting: dict[RunningJob, str] = {}
        self._last_turns: dict[str, float] = defaultdict(float)
        self._changed = threading.Condition()

    def hold(self, key: str, size: int) -> None:
        """For a message, which is here already and so can't wait. A key gets half of what the others leave."""
        with self._changed:
            own, total = self._messages[key], self._messages.total()
            if total and (total + size > self._size or (own and own + size > (self._size - total + own) / 2)):
                raise Overloaded(
                    "MEMORY_FULL", "The server holds too many large captures. Try again shortly."
                )
            self._messages[key] += size
            self._publish()

    def release(self, key: str, size: int) -> None:
        with self._changed:
            self._messages[key] -= size
            self._publish()

    def reserve(self, job: RunningJob, size: int) -> None:
        """Keys take turns with their large jobs. One that would never fit runs alone."""
        size *= size > SMALL_SHARE * self._size
        if not size and job not in self._jobs:
            return
        with self._changed:
            if size > self._jobs.pop(job, 0):
                self._wait_for_room(job, size)
            if size:
                self._jobs[job] = size
            self._publish()
            self._changed.notify_all()

    def _wait_for_room(self, job: RunningJob, size: int) -> None:
        key = self._waiting[job] = current_call().key
        with timed("memory"):
            while not job.abandoned and (
                self._next() is not job or (self._jobs and self._held() + size > self._size)
            ):
                self._changed.wait(_LOOK_SECONDS)
        del self._waiting[job]
        self._last_turns[key] = time.monotonic()

    def _next(self) -> RunningJob:
        return min(self._waiting, key=lambda job: self._last_turns[self._waiting[job]])

    def _held(self) -> int:
        return self._messages.total() + sum(self._jobs.values())

    def _publish(self) -> None:
        MEMORY_HELD.set(self._held())
