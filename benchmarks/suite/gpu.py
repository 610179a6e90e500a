"""Face Identify end to end on a GPU: gRPC clients, Biomux, and Triton with GPU instances.

A part HOST:PORT names a Triton that already serves `biomux triton export`. Without one, the Triton
of `.ci/install-tools` is started, and its environment needs a CUDA build of PyTorch, and onnx.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import face_load, samples, services
from biomux.inference.triton_export import export_model
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux.settings import CORES, Settings
from biomux_client import Client, Decision, captures
from biomux_plugins.face.networks import DETECTOR, EMBEDDER

LOAD_SECONDS = 10
CALLERS = (16, 32, 48, 64, 96, 160)


def run(address: str = "") -> dict[str, Any]:
    shared: dict[str, Any] = {"plugins": "face fusion", "watch_seconds": 3600, "workers": Settings().workers}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with running_server(folder / "cpu", models_dir=samples.MODELS, **shared) as server:
            on_cpu = _decisions(server)
        if not address:
            for spec in (DETECTOR, EMBEDDER):
                export_model(spec, samples.MODELS, folder / "triton", gpu=True, instances=2)
            address = stack.enter_context(services.triton_server(folder / "triton")).address
        server = stack.enter_context(running_server(folder / "gpu", triton=address, **shared))
        pairs, processes = list(zip(on_cpu, _decisions(server), strict=True)), max(1, CORES // 8)
        loads = {
            callers: face_load.heavy_load(server, processes, callers // processes, LOAD_SECONDS)
            for callers in CALLERS
        }
    return {
        "per_second_with_p99_under_50_ms": max(
            [0, *(each["per_second"] for each in loads.values() if each["p99_ms"] < 50)]
        ),
        "searches_checked": len(pairs),
        "decisions_unlike_the_cpu": sum((a.outcome, a.subject) != (b.outcome, b.subject) for a, b in pairs),
        "largest_score_difference": max(abs(a.score - b.score) for a, b in pairs),
        "by_callers": loads,
    }


def _decisions(server: RunningServer) -> list[Decision]:
    face_load.enroll(server)
    probes = [captures.file("face", each.data) for each in face_load.pictures()[1]]
    with Client(server.address, server.key, connections=8) as client, ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda probe: client.identify(probe, gallery=face_load.GALLERY), probes))
