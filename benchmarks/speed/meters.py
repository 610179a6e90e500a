"""CPU time and memory. CPU time is compared wherever it can be, as other load disturbs it least."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import TypeVar

import psutil

T = TypeVar("T")


def cpu_ms(work: Callable[[T], object], job: T) -> float:
    start = time.process_time()
    work(job)
    return 1000 * (time.process_time() - start)


def median_cpu_ms(work: Callable[[T], object], jobs: Iterable[T]) -> float:
    return median(cpu_ms(work, job) for job in jobs)


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or ended. The clock ticks a hundred times a second."""
    parent = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in (parent, *parent.children(recursive=True)))


def memory_meter(pid: int) -> Callable[[], float]:
    """Tells by how many megabytes a process's resident memory has peaked above what it is now. Linux only."""
    process = Path("/proc", str(pid))

    def peak() -> float:
        return int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    (process / "clear_refs").write_text("5")  # resets the peak to what is resident now
    start = peak()
    return lambda: peak() - start
