"""A server in a process of its own, on free loopback ports: for the demo, tests and benchmarks."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from biomux import local_server
from biomux.errors import Unavailable
from biomux.settings import PREFIX
from biomux_client import Client


@dataclass(frozen=True)
class RunningServer:
    process: "subprocess.Popen[str]"
    data_dir: Path
    address: str
    metrics: str
    console: str | None
    traits: dict[str, str]
    """What stops each from serving, or nothing."""

    @property
    def key(self) -> str | None:
        return local_server.read_note(self.data_dir, local_server.KEY_FILE)

    def client(self) -> Client:
        return Client(self.address, self.key)


@contextmanager
def running_server(data_dir: Path, **settings: object) -> Iterator[RunningServer]:
    """Only these settings apply: the caller's own could point it at a real database."""
    settings = {
        "data_dir": data_dir,
        "port": 0,
        "metrics_port": 0,
        "console_port": 0,
        "workers": 1,
        **settings,
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    environment |= {
        PREFIX + name.upper(): str(value) for name, value in settings.items() if value is not None
    }
    arguments = [sys.executable, "-m", "biomux", "serve", "--json"]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            said = json.loads(process.stdout.readline() or "{}")
            if "address" not in said:
                raise Unavailable(
                    "SERVER_FAILED", said.get("error", {}).get("message", "The server did not start.")
                )
            yield RunningServer(
                process, data_dir, said["address"], said["metrics"], said["console"], said["traits"]
            )
        finally:
            process.terminate()
