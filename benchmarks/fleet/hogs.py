"""Callers who would take a server for themselves, and what that costs the server and another key."""

import io
import queue
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import PIL.Image
import psutil

from benchmarks import samples, services
from benchmarks.fleet import rig
from benchmarks.speed.meters import memory_meter
from biomux.media.audio import MAX_SECONDS, decode_audio
from biomux.security.api_keys import ApiKeys, Principal
from biomux.security.roles import Role
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux_client import CallError, Capture, Client, Outcome, captures

HOGS = 4
DEADLINE_SECONDS = 3
POSTER_SIDE = 10_900
IDLE_STREAMS, IDLE_MESSAGE_BYTES = 12, 100 << 20


def run() -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), models_dir=samples.MODELS) as server,
    ):
        return {
            "abandoned_identify": abandoned_calls(server, lambda client, long: client.identify(long)),
            "abandoned_compare": abandoned_calls(server, lambda client, long: client.compare([long], [long])),
            **{f"posters_{mode}": posters(server, mode) for mode in ("RGB", "RGBA", "I;16")},
            "idle_streams": idle_streams(server),
        }


def abandoned_calls(
    server: RunningServer, call: Callable[[Client, Capture], object], deadline: float = DEADLINE_SECONDS
) -> dict[str, Any]:
    """Each sends a recording of the greatest length, and leaves at its deadline."""
    recording, process = _long_recording(), psutil.Process(server.process.pid)
    with Client(server.address, server.key, timeout=deadline) as hog:
        figures = _beside_another_key(server, partial(call, hog, recording))
    left, used = time.monotonic(), sum(process.cpu_times()[:2])
    services.wait_until(lambda: not _queue_depth(server), "the abandoned work to stop")
    return figures | {
        "stopped_after_seconds": time.monotonic() - left,
        "cpu_seconds_after": sum(process.cpu_times()[:2]) - used,
    }


def posters(server: RunningServer, mode: str) -> dict[str, Any]:
    """Small files of nearly the most pixels that a picture may have."""
    PIL.Image.new(mode, (POSTER_SIDE, POSTER_SIDE), 90).save(file := io.BytesIO(), "PNG", compress_level=1)
    before, growth = _megabytes(server), memory_meter(server.process.pid)
    with Client(server.address, server.key, timeout=None) as hog:
        figures = _beside_another_key(server, partial(hog.identify, captures.file("face", file.getvalue())))
    return figures | {"peak_megabytes": before + growth()}


def idle_streams(server: RunningServer, count: int = IDLE_STREAMS) -> dict[str, Any]:
    before, large = _megabytes(server), captures.file("face", bytes(IDLE_MESSAGE_BYTES))
    with server.client() as client, ExitStack() as stack:
        for _ in range(count):
            feed = queue.Queue[Capture | None]()
            stream: Any = client.stream_identify(iter(feed.get, None), continuous=True)
            stack.callback(feed.put, None)
            feed.put(large)
            next(stack.enter_context(closing(stream)))
        return {"streams": count, "held_megabytes": _megabytes(server) - before}


def _beside_another_key(server: RunningServer, hog: Callable[[], object]) -> dict[str, Any]:
    with closing(Database(Settings(data_dir=server.data_dir))) as database:
        key = ApiKeys(database).create(Principal(f"other-{time.time_ns()}", Role.INTEGRATOR), "benchmark")
    (face,), waits, depths = rig.faces(1), [], []
    with Client(server.address, key) as other, ThreadPoolExecutor(HOGS) as pool:
        hogs = [pool.submit(_end_of, hog) for _ in range(HOGS)]
        while not all(each.done() for each in hogs):
            start = time.monotonic()
            assert other.compare([face], [face]).outcome == Outcome.OUTCOME_MATCH
            waits.append(time.monotonic() - start)
            depths.append(_queue_depth(server))
            time.sleep(0.1)
    return {
        "hogs_got": sorted({each.result() for each in hogs}),
        "other_keys_calls": len(waits),
        "other_keys_slowest_seconds": max(waits),
        "greatest_queue_depth": max(depths),
    }


def _end_of(call: Callable[[], Any]) -> str:
    try:
        return str(call().reason_code)
    except CallError as error:
        return error.reason


def _queue_depth(server: RunningServer) -> float:
    return services.metric_samples(server.metrics, "biomux_queue_depth")[0].value


def _megabytes(server: RunningServer) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


@cache
def _long_recording() -> Capture:
    (path,) = samples.items("voice", "librispeech")[0].files.values()
    speech, file = decode_audio(path.read_bytes()), io.BytesIO()
    with av.open(file, "w", "wav") as container:
        stream: Any = container.add_stream("pcm_s16le", speech.rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(
            np.resize(speech.samples, (1, (MAX_SECONDS - 1) * speech.rate)), "flt", "mono"
        )
        frame.rate = speech.rate
        container.mux([*stream.encode(frame), *stream.encode()])
    return captures.file("voice", file.getvalue())
