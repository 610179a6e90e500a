"""Real servers on loopback, for tests and benchmarks. `.ci/install-tools` installs them."""

import os
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import redis
from tritonclient.grpc import InferenceServerClient

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
TRITON = TOOLS / "triton" / "server" / "bin" / "tritonserver"
START_SECONDS = 120


@dataclass(frozen=True)
class Service:
    process: "subprocess.Popen[bytes]"
    port: int
    stop_signal: int = signal.SIGTERM

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()


def tool(name: str) -> str | None:
    return shutil.which(name, path=f"{TOOLS / 'conda' / 'bin'}{os.pathsep}{os.environ['PATH']}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(
    arguments: Sequence[object],
    port: int,
    log: Path,
    ready: Callable[[], object],
    environment: Mapping[str, str] | None = None,
    stop_signal: int = signal.SIGTERM,
) -> Iterator[Service]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, arguments)), env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        )
    service, deadline = Service(process, port, stop_signal), time.monotonic() + START_SECONDS
    try:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):  # each client has its own error for "not yet"
                if ready():
                    break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"{arguments[0]} did not start:\n{log.read_text()[-2000:]}")
        yield service
    finally:
        service.stop()


@contextmanager
def redis_server(folder: Path, port: int = 0) -> Iterator[Service]:
    port = port or free_port()
    arguments = [tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""]
    with (
        redis.Redis("127.0.0.1", port) as client,
        running(arguments, port, folder / "redis.log", client.ping) as service,
    ):
        yield service


@contextmanager
def postgres_server(folder: Path, port: int = 0) -> Iterator[Service]:
    """The same folder and port give the same server again.

    PostgreSQL won't run as root, so root hands `folder` to the user nobody, who must be able to reach it.
    """
    port, data = port or free_port(), folder / "postgres"
    user = []
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
        user = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"]
    if not data.exists():
        create = [*user, tool("initdb"), data, "--username=biomux", "--auth=trust", "--no-sync", "-EUTF8"]
        subprocess.run(list(map(str, create)), stdout=subprocess.DEVNULL, check=True)
    arguments = [*user, tool("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    ask = [
        str(tool("pg_isready")),
        "-q",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "-U",
        "biomux",
        "-d",
        "postgres",
    ]
    log = folder / "postgres.log"
    # On SIGTERM it would wait for its clients to leave.
    with running(arguments, port, log, lambda: not subprocess.call(ask), None, signal.SIGINT) as service:
        yield service


def new_database(postgres: Service) -> str:
    """The `database_url` of an empty database."""
    name, port = f"biomux_{uuid.uuid4().hex}", str(postgres.port)
    subprocess.run([str(tool("createdb")), "-h", "127.0.0.1", "-p", port, "-U", "biomux", name], check=True)
    return f"postgresql+psycopg://biomux@{postgres.address}/{name}"


@contextmanager
def triton_server(repository: Path, port: int = 0) -> Iterator[Service]:
    port = port or free_port()
    arguments = [
        TRITON,
        f"--model-repository={repository}",
        f"--backend-directory={TRITON.parent.parent / 'backends'}",
        f"--grpc-port={port}",
        *(f"--{kind}-address=127.0.0.1" for kind in ("grpc", "http", "metrics")),
        *(f"--allow-{kind}=false" for kind in ("http", "metrics")),
        "--exit-timeout-secs=2",
    ]
    environment = {
        "PATH": f"{TOOLS / 'triton' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def ready() -> bool:
        with InferenceServerClient(
            f"127.0.0.1:{port}", channel_args=[("grpc.use_local_subchannel_pool", 1)]
        ) as client:
            return bool(client.is_server_ready(client_timeout=1))

    with running(arguments, port, repository.with_suffix(".log"), ready, environment) as service:
        yield service
