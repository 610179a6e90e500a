"""A gallery of 1,000 LFW people, the searches for them, and bounded load from threads or processes."""

import asyncio
import itertools
import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import grpc
import numpy as np

from benchmarks import samples
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import RunningServer
from biomux_client import AsyncClient, Client, captures

LFW = samples.DATA / "face" / "lfw"
ENROLLED = 1000
GALLERY = "lfw"
WARM_UP_SECONDS = 3


class Picture(NamedTuple):
    subject: str
    data: bytes


@cache
def pictures() -> tuple[list[Picture], list[Picture]]:
    """Each person's first picture, and the others."""
    people = list(read_folder(LFW).subjects.items())[:ENROLLED]
    return (
        [Picture(name, files[0].read_bytes()) for name, files in people],
        [Picture(name, path.read_bytes()) for name, files in people for path in files[1:]],
    )


def enroll(server: RunningServer) -> None:
    with Client(server.address, server.key, connections=8) as client, ThreadPoolExecutor(8) as pool:
        client.create_gallery(GALLERY, skip_liveness=True)
        list(
            pool.map(
                lambda each: client.enroll(each.subject, captures.file("face", each.data), gallery=GALLERY),
                pictures()[0],
            )
        )


def throughput(
    search: Callable[[bytes], object], probes: Sequence[Picture], callers: int, seconds: float
) -> float:
    """Answers a second, with each caller sending its next search when the last is answered."""
    queue, start = itertools.cycle(probes), time.monotonic()

    def call_until_time(_: int) -> int:
        answered = 0
        while time.monotonic() - start < seconds:
            with suppress(grpc.RpcError):  # DeepFace's workers share one detector, and trip over each other
                search(next(queue).data)
                answered += time.monotonic() - start <= seconds
        return answered

    with ThreadPoolExecutor(callers) as pool:
        return sum(pool.map(call_until_time, range(callers))) / seconds


def heavy_load(server: RunningServer, processes: int, callers: int, seconds: float) -> dict[str, float]:
    """The same from several processes, each with `callers` calls in flight, after a warm-up."""
    begin = time.time() + WARM_UP_SECONDS + 2
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        runs = [
            pool.submit(_latencies, server.address, server.key, callers, begin, seconds)
            for _ in range(processes)
        ]
        latencies = np.concatenate([run.result() for run in runs]) * 1000
    median, tail = np.percentile(latencies, [50, 99]).tolist()
    return {"per_second": len(latencies) / seconds, "median_ms": median, "p99_ms": tail}


def _latencies(address: str, key: str | None, callers: int, begin: float, seconds: float) -> list[float]:
    queue, latencies = itertools.cycle([captures.file("face", each.data) for each in pictures()[1]]), []

    async def call_until_time(client: AsyncClient) -> None:
        while (sent := time.time()) < begin + seconds:
            await client.identify(next(queue), gallery=GALLERY)
            if sent >= begin:
                latencies.append(time.time() - sent)

    async def call_together() -> None:
        async with AsyncClient(address, key, connections=4 * callers) as client:
            await asyncio.gather(*(call_until_time(client) for _ in range(callers)))

    asyncio.run(call_together())
    return latencies
