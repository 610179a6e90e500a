"""A fleet on loopback, each of whose parts can be killed and started again."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import redis

from benchmarks import samples, services
from benchmarks.services import Service
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux_client import Client, captures
from biomux_client.v1.captures_pb2 import Capture

T = TypeVar("T")

FACES = {"plugins": "face fusion", "watch_seconds": 3600}


class Part(Generic[T]):
    """`start` must use the same port each time."""

    def __init__(self, stack: ExitStack, start: Callable[[], AbstractContextManager[T]]) -> None:
        self._own, self._start = stack.enter_context(ExitStack()), start
        self.restart()

    def restart(self) -> None:
        self._own.close()
        self.running: T = self._own.enter_context(self._start())


@dataclass(frozen=True)
class Fleet:
    postgres: Part[Service]
    triton: Part[Service]
    nodes: Sequence[Service]
    replicas: Sequence[Part[RunningServer]]
    """The first searches in Redis. The second searches in memory, which it fills from the cache."""
    clients: Sequence[Client]

    def primaries(self) -> list[Service]:
        alive = [node for node in self.nodes if node.process.poll() is None]
        return [node for node in alive if redis_client(node).info("replication")["role"] == "master"]


def redis_client(node: Service) -> redis.Redis:
    return redis.Redis("127.0.0.1", node.port)


def server_part(stack: ExitStack, folder: Path, **settings: object) -> Part[RunningServer]:
    return Part(stack, partial(running_server, folder, port=services.free_port(), **FACES | settings))


@contextmanager
def fleet() -> Iterator[Fleet]:
    with ExitStack() as stack:
        folder, sql_folder = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        export = [
            sys.executable,
            "-m",
            "biomux",
            "triton",
            "export",
            str(folder / "models"),
            "--cpu",
            "--instances=1",
        ]
        variables = {"BIOMUX_MODELS_DIR": str(samples.MODELS), "BIOMUX_PLUGINS": "face"}
        subprocess.run(export, env=variables, stdout=subprocess.DEVNULL, check=True)
        triton = Part(stack, partial(services.triton_server, folder / "models", services.free_port()))
        postgres = Part(stack, partial(services.postgres_server, sql_folder, services.free_port()))
        nodes = stack.enter_context(services.redis_cluster(folder))
        shared = {
            "database_url": services.new_database(postgres.running),
            "template_keys": folder / "template.keys",
            "redis_url": f"redis://{nodes[0].address}",
            "redis_cluster": True,
            "triton": triton.running.address,
        }
        replicas = [server_part(stack, folder / kind, search=kind, **shared) for kind in ("redis", "memory")]
        yield Fleet(
            postgres, triton, nodes, replicas, [stack.enter_context(r.running.client()) for r in replicas]
        )


def faces(count: int) -> list[Capture]:
    """One picture each of different people."""
    people = list(read_folder(samples.DATA / "face" / "lfw").subjects.values())[:count]
    return [captures.file("face", files[0]) for files in people]
