"""A fleet on loopback, or an embedded server, each of whose parts can be killed and started again."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import redis
import sqlalchemy as sa

from benchmarks import samples, services
from benchmarks.services import Service
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux.settings import PREFIX, Settings
from biomux.storage.sql.database import Database
from biomux.storage.sql.engines import database_url
from biomux.storage.store import KEY_FILE, Store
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


class Home(NamedTuple):
    """Where on the network a replica lives."""

    host: str = "127.0.0.1"
    entered: Callable[[], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Site:
    """Servers on one database, and an operator's access to it."""

    replicas: Sequence[Part[RunningServer]]
    clients: Sequence[Client]
    direct_url: str | None
    """None for SQLite."""

    @property
    def url(self) -> sa.URL:
        return database_url(self._settings)

    def sql(self, statement: str, **values: object) -> Sequence[Any]:
        """On a connection of its own, as the database may have been replaced since the last."""
        with sa.create_engine(self.url, poolclass=sa.NullPool).begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else []

    @contextmanager
    def store(self) -> Iterator[Store]:
        with closing(Database(self._settings)) as database:
            yield Store(database, self._settings)

    def command(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        settings = {"data_dir": self._settings.data_dir, "database_url": self.direct_url}
        return _command(arguments, settings, check=False)

    def metric(self, name: str) -> list[float]:
        """Of each replica."""
        pages = [each.running.metrics for each in self.replicas]
        return [sum(sample.value for sample in services.metric_samples(page, name)) for page in pages]

    def lose_indexes(self) -> None:
        """So that every row is read from the database again."""
        for replica in self.replicas:
            replica.restart()

    @property
    def _settings(self) -> Settings:
        return Settings(data_dir=self.replicas[0].running.data_dir, database_url=self.direct_url)


@dataclass(frozen=True)
class Fleet(Site):
    """The first replica searches in Redis. The second searches in memory, which it fills from the cache."""

    postgres: Part[Service]
    triton: Part[Service]
    nodes: list[Service]
    """The first is the one that redis_url names."""
    settings: dict[str, object]
    """What a replica's next start takes."""
    stack: ExitStack
    """For what must last as long as the fleet."""

    def primaries(self) -> list[Service]:
        alive = [node for node in self.nodes if node.process.poll() is None]
        return [node for node in alive if redis_client(node).info("replication")["role"] == "master"]

    def flush_redis(self) -> None:
        for node in self.primaries():
            redis_client(node).flushall()

    def lose_indexes(self) -> None:
        self.flush_redis()
        self.replicas[1].restart()


def redis_client(node: Service) -> redis.Redis:
    return redis.Redis("127.0.0.1", node.port)


def server_part(stack: ExitStack, folder: Path, **settings: object) -> Part[RunningServer]:
    return Part(stack, partial(running_server, folder, port=services.free_port(), **FACES | settings))


def new_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def new_key() -> str:
    """What a key file holds."""
    return secrets.token_hex(32) + "\n"


@contextmanager
def embedded() -> Iterator[Site]:
    with ExitStack() as stack:
        server = server_part(stack, new_folder(stack), models_dir=samples.MODELS)
        yield Site([server], [stack.enter_context(server.running.client())], None)


@contextmanager
def fleet(homes: Sequence[Home] = (Home(), Home())) -> Iterator[Fleet]:
    with ExitStack() as stack:
        folder, key = new_folder(stack), new_key()
        export = ["triton", "export", str(folder / "models"), "--cpu", "--instances=1"]
        _command(export, {"models_dir": samples.MODELS, "plugins": "face"}, check=True)
        triton = Part(stack, partial(services.triton_server, folder / "models", services.free_port()))
        postgres = Part(stack, partial(services.postgres_server, new_folder(stack), services.free_port()))
        nodes = stack.enter_context(services.redis_cluster(folder))
        url, later = services.new_database(postgres.running), stack.enter_context(ExitStack())
        settings = FACES | {
            "database_url": url,
            "redis_url": f"redis://{nodes[0].address}",
            "redis_cluster": True,
            "triton": triton.running.address,
        }

        @contextmanager
        def replica(search: str, home: Home, port: int) -> Iterator[RunningServer]:
            own = {
                "search": search,
                "port": port,
                "host": home.host,
                "metrics_host": home.host,
                "console": False,
            }
            with ExitStack() as started:
                with home.entered():
                    server = started.enter_context(running_server(folder / search, **settings | own))
                yield server

        replicas = []
        for search, home in zip(("redis", "memory"), homes, strict=True):
            (folder / search).mkdir()
            (folder / search / KEY_FILE).write_text(key)
            replicas.append(Part(stack, partial(replica, search, home, services.free_port())))
        clients = [stack.enter_context(each.running.client()) for each in replicas]
        yield Fleet(replicas, clients, url, postgres, triton, nodes, settings, later)


def faces(count: int) -> list[Capture]:
    """One picture each of different people."""
    people = list(read_folder(samples.DATA / "face" / "lfw").subjects.values())[:count]
    return [captures.file("face", files[0]) for files in people]


def _command(
    arguments: Sequence[str], settings: dict[str, Any], *, check: bool
) -> "subprocess.CompletedProcess[str]":
    """Only these settings apply."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    variables |= {PREFIX + name.upper(): str(value) for name, value in settings.items() if value}
    command = [sys.executable, "-m", "biomux", *arguments]
    return subprocess.run(
        command, env=variables, stdout=subprocess.PIPE, text=True, check=check, timeout=services.START_SECONDS
    )
