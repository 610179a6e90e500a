"""Face Identify over gRPC among 1,000 people, beside DeepFace on the same two networks."""

import tempfile
import time
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc
import numpy as np

from benchmarks import face_load, samples
from benchmarks.face_load import GALLERY, Picture, throughput
from benchmarks.peers.deepface_client import running_deepface
from benchmarks.services import metric_samples
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux.settings import CORES, Settings
from biomux_client import Client, captures

SEARCHES, ROUNDS, LOAD_SECONDS = 300, 6, 6
Search = Callable[[bytes], Container[str]]


def run() -> dict[str, Any]:
    references, probes = face_load.pictures()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(
            Path(folder), models_dir=samples.MODELS, workers=Settings().workers, watch_seconds=3600
        ) as server,
        Client(server.address, server.key, connections=CORES) as client,
    ):

        def ours(picture: bytes) -> set[str]:
            return {client.identify(captures.file("face", picture), gallery=GALLERY).subject}

        face_load.enroll(server)
        with running_deepface(Path(folder)) as peer:
            for reference in references:
                with suppress(grpc.RpcError):  # it finds no face in a few
                    peer.enroll(*reference)
            peer.build_index()
            before = _stage_seconds(server)
            latency = _side_by_side({"biomux": ours, "deepface": peer.identify}, probes[:SEARCHES])
            stages = {
                stage: (seconds - before.get(stage, 0)) * 1000 / SEARCHES
                for stage, seconds in _stage_seconds(server).items()
            }
        rates = {
            workers: _peer_throughput(Path(folder), workers, probes) for workers in (1, CORES, 2 * CORES)
        }
        rate = throughput(ours, probes, 4 * CORES, LOAD_SECONDS)
        client.update_gallery(GALLERY, skip_liveness=False)
        checked = {
            "median_ms": _side_by_side({"on": ours}, probes[:SEARCHES])["on"]["median_ms"],
            "per_second": throughput(ours, probes, 4 * CORES, LOAD_SECONDS),
        }
    inside = sum(ms for stage, ms in stages.items() if stage == "decode" or stage.startswith("model:"))
    return {
        "latency_ratio": latency["deepface"]["median_ms"] / latency["biomux"]["median_ms"],
        "throughput_ratio": rate / max(rates.values()),
        "share_outside_decoding_and_networks": 1 - inside / latency["biomux"]["mean_ms"],
        "biomux": {
            **latency["biomux"],
            "per_second": rate,
            "stage_ms": {s: ms for s, ms in stages.items() if ms},
        },
        "biomux_with_liveness": checked,
        "deepface": {**latency["deepface"], "per_second_by_workers": rates},
    }


def _side_by_side(searches: dict[str, Search], probes: list[Picture]) -> dict[str, dict[str, float]]:
    """One call at a time. The systems take turns, so that a busy spell of the machine slows both."""
    results: dict[str, list[tuple[float, bool]]] = {name: [] for name in searches}
    for turn in range(ROUNDS):
        for name, search in searches.items():
            time.sleep(0.3)  # until the other's threads have stopped spinning
            for probe in probes[turn::ROUNDS]:
                start = time.perf_counter()
                found = probe.subject in search(probe.data)
                results[name].append(((time.perf_counter() - start) * 1000, found))
    return {
        name: {"median_ms": float(np.median(ms)), "mean_ms": float(ms.mean()), "found": float(found.mean())}
        for name, (ms, found) in ((name, np.array(each).T) for name, each in results.items())
    }


def _peer_throughput(home: Path, workers: int, probes: list[Picture]) -> float:
    with running_deepface(home, workers) as peer:
        peer.identify(probes[0].data)
        return throughput(peer.identify, probes, 2 * workers, LOAD_SECONDS)


def _stage_seconds(server: RunningServer) -> dict[str, float]:
    sums = metric_samples(server.metrics, "biomux_stage_seconds_sum")
    return {each.labels["stage"]: each.value for each in sums}
