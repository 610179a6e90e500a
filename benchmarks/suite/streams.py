"""What a 720p camera costs the server as a continuous stream, and as an Identify for every frame.

Argument: how many cameras stream at once, in real time. Liveness is off, as the people are photographs.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks import face_load, samples
from benchmarks.services import metric_samples
from benchmarks.speed.doorway import FPS, Episode, film
from benchmarks.speed.meters import cpu_seconds
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux_client import Client, Decision, Outcome, captures

VISITS = 8
STRANGER_EVERY = 4
CALLS_AT_ONCE = 4

T = TypeVar("T")


def run(cameras: str = "10") -> dict[str, Any]:
    count, episodes = int(cameras), film(visitors(VISITS))
    length = sum(len(episode.frames) for episode in episodes) / FPS
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), models_dir=samples.MODELS, watch_seconds=3600) as server,
        server.client() as client,
        ThreadPoolExecutor(count) as pool,
    ):
        face_load.enroll(server)
        expected, unary_cpu = _metered(server, partial(_identify_every_frame, client, episodes))
        watch = partial(_watch, client, episodes)
        seen, stream_cpu = _metered(server, lambda: list(pool.map(watch, range(count))))
        dropped = _dropped_frames(server)
    delays = [delay for events in seen for event, delay in events if event.startswith("MATCH")]
    return {
        "stream_ratio": unary_cpu / (stream_cpu / count),
        "cameras_a_core": length * count / stream_cpu,
        "cameras_a_core_identifying_every_frame": length / unary_cpu,
        "same_events": all(sorted(event for event, _ in events) == sorted(expected) for events in seen),
        "events": dict(Counter(expected)),
        "events_streamed_by_all_cameras": dict(Counter(event for events in seen for event, _ in events)),
        "seconds_from_arrival_to_match": {"median": float(np.median(delays)), "worst": max(delays)},
        "cameras": count,
        "film_seconds": length,
        "share_of_frames_with_a_person": 1 - sum(episode.arrival_seconds for episode in episodes) / length,
        "share_of_frames_dropped_under_load": dropped / (count * length * FPS),
    }


def visitors(count: int) -> list[Path]:
    """The second pictures of enrolled people, and strangers among them."""
    people = list(read_folder(face_load.LFW).subjects.values())
    known = (files[1] for files in people[: face_load.ENROLLED] if files[1:])
    strangers = (files[0] for files in people[face_load.ENROLLED :])
    return [next(known if visit % STRANGER_EVERY else strangers) for visit in range(1, count + 1)]


def _metered(server: RunningServer, work: Callable[[], T]) -> tuple[T, float]:
    before = cpu_seconds(server.process.pid)
    return work(), cpu_seconds(server.process.pid) - before


def _event(decision: Decision) -> str:
    return f"{Outcome.Name(decision.outcome).removeprefix('OUTCOME_')} {decision.subject}".strip()


def _identify_every_frame(client: Client, episodes: Sequence[Episode]) -> list[str]:
    """A visit's event is the best answer that any of its frames got."""

    def identify(frame: bytes) -> Decision:
        return client.identify(captures.file("face", frame), gallery=face_load.GALLERY)

    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        return [
            _event(
                max(pool.map(identify, episode.frames), key=lambda each: (each.HasField("score"), each.score))
            )
            for episode in episodes
        ]


def _watch(client: Client, episodes: Sequence[Episode], camera: int) -> list[tuple[str, float]]:
    """Each event, and how long after the latest arrival it came. Every camera starts at another visit."""
    start, arrivals = time.monotonic() + np.random.default_rng(camera).uniform(0, 1), [0.0]

    def live() -> Iterator[Any]:
        sent = 0
        for episode in _rotated(episodes, camera):
            for number, frame in enumerate(episode.frames):
                time.sleep(max(start + sent / FPS - time.monotonic(), 0))
                if number == round(episode.arrival_seconds * FPS):
                    arrivals.append(start + sent / FPS)
                yield captures.file("face", frame, offset_seconds=sent / FPS)
                sent += 1

    events = client.stream_identify(live(), gallery=face_load.GALLERY, continuous=True)
    return [(_event(each), time.monotonic() - arrivals[-1]) for each in events if isinstance(each, Decision)]


def _rotated(values: Sequence[T], by: int) -> list[T]:
    return [*values[by % len(values) :], *values[: by % len(values)]]


def _dropped_frames(server: RunningServer) -> float:
    return sum(each.value for each in metric_samples(server.metrics, "biomux_dropped_frames_total"))
