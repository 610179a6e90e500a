"""Runs all background work, each job on a thread of its own so that a slow one delays no other."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from biomux.errors import BiomuxError

LEAST_RETRY_SECONDS = 0.5
LOG_AGAIN_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    pause_seconds: float
    run: Callable[[], float | None]
    """May return the pause that is to follow instead."""
    finish_on_stop: bool = False
    """The process waits for a run in progress. Otherwise it may end in the middle of one."""


class Scheduler:
    """A job runs at once, then again after each pause. A lasting failure is logged every so often."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._awaited: list[threading.Thread] = []

    def start(self, *jobs: Job) -> None:
        for job in jobs:
            thread = threading.Thread(target=self._repeat, args=(job,), name=job.name, daemon=True)
            thread.start()
            if job.finish_on_stop:
                self._awaited.append(thread)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._awaited:
            thread.join()

    def _repeat(self, job: Job) -> None:
        log_after, pause = 0.0, 0.0
        while not self._stopping.wait(pause):
            try:
                wanted = job.run()
                log_after, pause = 0.0, job.pause_seconds if wanted is None else wanted
            except Exception as error:
                if time.monotonic() >= log_after and not self._stopping.is_set():
                    log_after = time.monotonic() + LOG_AGAIN_SECONDS
                    log.error("%s failed: %s", job.name, error, exc_info=not isinstance(error, BiomuxError))
                pause = max(job.pause_seconds, LEAST_RETRY_SECONDS)


def on_event_loop(work: Callable[[], Coroutine[Any, Any, None]]) -> Callable[[], None]:
    """Makes a job's `run` of a coroutine function that belongs to the running loop."""
    loop = asyncio.get_running_loop()
    return lambda: asyncio.run_coroutine_threadsafe(work(), loop).result()
