"""Too much load, and load for a long time."""

import asyncio
import os
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks import samples
from benchmarks.fleet import rig
from benchmarks.fleet.callers import GALLERY, Load
from benchmarks.speed.meters import cpu_seconds
from biomux.serving.subprocess_server import RunningServer
from biomux_client import AsyncClient, CallError
from biomux_client.v1.captures_pb2 import Capture

PEOPLE = 100
OVERLOAD = 5
DEADLINE_SECONDS = 2.0
TURN_SECONDS, TURNS = 10, 3
SOAK_SECONDS = 600
SOAK_PAUSE_SECONDS = 0.1


def overload() -> dict[str, Any]:
    """Peak and overload take turns, so that whatever else the machine does falls on both.

    The server has one core and the callers have the others, as sending five times as much takes CPU too.
    """
    first, *others = cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, [first])  # the server inherits it
        folder, faces = Path(stack.enter_context(tempfile.TemporaryDirectory())), rig.faces(PEOPLE)
        server = rig.server_part(stack, folder, models_dir=samples.MODELS).running
        os.sched_setaffinity(0, others)
        Load([stack.enter_context(server.client())], faces, 1)
        return asyncio.run(_overload(server, faces)) | {"machine_load": os.getloadavg()[0]}


async def _overload(server: RunningServer, faces: Sequence[Capture]) -> dict[str, Any]:
    ends, peaks, cpu = Counter[str](), [], np.zeros(2)
    async with AsyncClient(server.address, server.key, timeout=DEADLINE_SECONDS) as client:

        async def search(number: int) -> str:
            try:
                await client.identify(faces[number % len(faces)], gallery=GALLERY)
            except CallError as error:
                return error.code.name
            return "OK"

        async def one_after_another(until: float) -> int:
            answered = 0
            while time.monotonic() < until:
                answered += await search(answered) == "OK"
            return answered

        async def peak() -> float:
            start = time.monotonic()
            counts = await asyncio.gather(*(one_after_another(start + TURN_SECONDS) for _ in range(8)))
            return sum(counts) / (time.monotonic() - start)

        async def flood(rate: float) -> float:
            """Calls arrive on time, whether or not earlier ones were answered."""
            start, calls = time.monotonic(), []
            for number in range(int(rate * TURN_SECONDS)):
                if (early := start + number / rate - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                calls.append(asyncio.create_task(search(number)))
            ends.update(await asyncio.gather(*calls))
            return time.monotonic() - start

        flooded = 0.0
        for _ in range(TURNS):
            before = cpu_seconds(server.process.pid)
            peaks.append(await peak())
            between = cpu_seconds(server.process.pid)
            flooded += await flood(OVERLOAD * peaks[-1])
            cpu += (between - before, cpu_seconds(server.process.pid) - between)
    capacity, kept = float(np.mean(peaks)), ends["OK"] / flooded
    return {
        "peak_per_second": capacity,
        "offered_per_second": ends.total() / flooded,
        "answered_per_second": kept,
        "share_of_peak": kept / capacity,
        "share_of_peak_a_cpu_second": float(ends["OK"] / cpu[1] / (sum(peaks) * TURN_SECONDS / cpu[0])),
        "calls": dict(ends),
    }


def memory() -> dict[str, Any]:
    """Both replicas under a light mixed load. The first minute, in which pools and caches fill, is left out."""
    with rig.fleet() as fleet:
        load, readings = Load(fleet.clients, rig.faces(PEOPLE), 3), []
        with load.running(SOAK_PAUSE_SECONDS) as tally:
            for _ in range(SOAK_SECONDS // 60):
                time.sleep(60)
                readings.append([_own_megabytes(each.running.process.pid) for each in fleet.replicas])
    series = dict(zip(("search_in_redis", "search_in_memory"), np.transpose(readings), strict=True))
    return tally.figures() | {
        name: {
            "megabytes_by_minute": np.round(values, 1).tolist(),
            "growth": float(values[-1] / values[0] - 1),
        }
        for name, values in series.items()
    }


def _own_megabytes(pid: int) -> float:
    """Without files' pages, whose share changes as other processes come and go."""
    used = psutil.Process(pid).memory_info()
    return (used.rss - used.shared) / 1e6
