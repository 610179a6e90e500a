"""Starts DeepFace on the same two networks as Biomux, and calls it over gRPC."""

import runpy
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from benchmarks import samples, services
from benchmarks.peers.environments import peer_python
from biomux_plugins.face.networks import DETECTOR, EMBEDDER

_NETWORKS = {"model_name": "SFace", "detector_backend": "yunet"}


class DeepFace:
    def __init__(self, channel: grpc.Channel, messages: dict[str, Any]) -> None:
        self._channel = channel
        self._messages = messages

    def enroll(self, name: str, picture: bytes) -> None:
        self._call("Register", img={"content": picture}, img_name=name)

    def build_index(self) -> None:
        self._call("BuildIndex")

    def identify(self, picture: bytes) -> set[str]:
        """Who matches any face in the picture, by its approximate search."""
        found = self._call("Search", img={"content": picture}, search_method="ann", k=5).result["results"]
        return {row["img_name"] for face in found for row in face}

    def _call(self, rpc: str, **fields: Any) -> Any:
        (service,) = self._messages["DESCRIPTOR"].services_by_name.values()
        request = self._messages[f"{rpc}Request"](**_NETWORKS, **fields).SerializeToString()
        reply: bytes = self._channel.unary_unary(f"/{service.full_name}/{rpc}")(request, timeout=300)
        return self._messages["DeepFaceResponse"].FromString(reply)


@contextmanager
def running_deepface(home: Path, workers: int = 1) -> Iterator[DeepFace]:
    """`home` keeps its gallery from one start to the next."""
    python, port = peer_python("deepface", "deepface[grpc,api]==0.0.103", "faiss-cpu"), services.free_port()
    weights = home / ".deepface" / "weights"
    weights.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(samples.MODELS / DETECTOR.file, weights / DETECTOR.file)
    shutil.copyfile(samples.MODELS / EMBEDDER.alternatives[0], weights / EMBEDDER.file)
    environment = {
        "DEEPFACE_HOME": str(home),
        "DEEPFACE_DATABASE_TYPE": "sqlite",
        "DEEPFACE_CONNECTION_DETAILS": str(home / "gallery.db"),
        "ORT_DISABLE_TELEMETRY": "1",
        "yunet_score_threshold": "0.6",
    }
    (stubs,) = python.parents[1].glob("lib/*/site-packages/deepface/api/proto/deepface_pb2.py")

    listening = partial(services.is_listening, port)

    arguments = [python, Path(__file__).with_name("deepface_server.py"), port, workers]
    with (
        services.running(arguments, port, home / "deepface.log", listening, environment) as service,
        grpc.insecure_channel(service.address) as channel,
    ):
        yield DeepFace(channel, runpy.run_path(str(stubs)))
