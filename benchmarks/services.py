"""Real servers on loopback, for tests and benchmarks. `.ci/install-tools` installs them."""

import os
import shutil
import socket
import subprocess
import sysconfig
import time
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

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def stop(self) -> None:
        self.process.terminate()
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
) -> Iterator[Service]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, arguments)), env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        )
    service, deadline = Service(process, port), time.monotonic() + START_SECONDS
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
