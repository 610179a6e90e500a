"""What the work on a thread may ask of the call that it serves. Outside a server, both do nothing."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from biomux.errors import Cancelled


@dataclass(eq=False)
class RunningJob:
    reserve: Callable[["RunningJob", int], None]
    abandoned: bool = False


JOB: ContextVar[RunningJob | None] = ContextVar("job", default=None)


def stop_if_abandoned() -> None:
    """Belongs between any two steps that may take long, and nowhere that a write is half done."""
    if (job := JOB.get()) and job.abandoned:
        raise Cancelled


def need_memory(size: int) -> None:
    """Waits until the server can spare this many bytes, which replace what the job needed before."""
    if job := JOB.get():
        job.reserve(job, size)
        stop_if_abandoned()
