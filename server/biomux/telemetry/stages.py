"""Times the stages of a call, for the metrics, the call's log line and its trace."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

from biomux.telemetry.calls import CALL
from biomux.telemetry.metrics import STAGE_SECONDS
from biomux.telemetry.tracing import note_past_stage, stage_span

_histogram = cache(STAGE_SECONDS.labels)


@contextmanager
def timed(stage: str) -> Iterator[None]:
    start = time.perf_counter()
    try:
        with stage_span(stage) if CALL.get() else nullcontext():
            yield
    finally:
        _add(stage, time.perf_counter() - start)


def note_wait(stage: str, seconds: float) -> None:
    """For a stage that has just ended, and that no one thread was in."""
    _add(stage, seconds)
    note_past_stage(stage, time.time_ns() - int(seconds * 1e9))


def _add(stage: str, seconds: float) -> None:
    _histogram(stage).observe(seconds)
    if call := CALL.get():
        call.stage_seconds[stage] += seconds
