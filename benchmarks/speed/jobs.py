"""The same captures through each interface, and what that costs the client and the server together."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.speed.meters import cpu_seconds, memory_meter
from biomux.serving.subprocess_server import RunningServer
from biomux.settings import PREFIX
from biomux_client import Capture, Client, Decision, Outcome, captures

LEAST_SECONDS = 0.25
"""A short job is repeated for this long, as the CPU clock is coarse."""

Take = Mapping[str, Path]
"""A file for each slot, which is TRAIT or TRAIT:POSITION."""


def biomux(*arguments: object, data_dir: Path) -> Any:
    """Runs the command and returns the last JSON that it printed."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    done = subprocess.run(
        [sys.executable, "-m", "biomux", *map(str, arguments), "--json"],
        env=environment | {f"{PREFIX}DATA_DIR": str(data_dir)},
        capture_output=True,
        text=True,
    )
    if done.returncode > 1:
        raise RuntimeError(f"biomux {arguments[0]} failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def cost(server: RunningServer, job: Callable[[], object]) -> dict[str, Any]:
    extra_memory, start, cpu = memory_meter(server.process.pid), time.monotonic(), cpu_seconds(os.getpid())
    results = [job()]
    while time.monotonic() - start < LEAST_SECONDS:
        results.append(job())
    return {
        "cpu_ms": 1000 * (cpu_seconds(os.getpid()) - cpu) / len(results),
        "server_extra_mb": extra_memory(),
        "result": results[-1],
    }


@dataclass(frozen=True)
class Interfaces:
    """Each method says how its job ended, so that a quick refusal can't pass for speed."""

    server: RunningServer
    client: Client
    gallery: str
    bundle: str = ""

    def new_gallery(self, name: str) -> str:
        self.client.create_gallery(name, skip_liveness=True, bundle=self.bundle)
        return name

    def unary(self, takes: Sequence[Take]) -> str:
        return _ending(self.client.identify(*as_captures(takes), gallery=self.gallery))

    def stream(self, takes: Sequence[Take]) -> str:
        """Continuous, so that it doesn't stop at the first match."""
        options: dict[str, Any] = {"gallery": self.gallery, "continuous": True, "every_frame": True}
        events = list(self.client.stream_identify(as_captures(takes), **options))
        return next((_ending(event) for event in events if isinstance(event, Decision)), "no visit")

    def cli(self, takes: Sequence[Take]) -> str:
        files = [
            f"--capture={slot.replace(':', '=')}={path}" for take in takes for slot, path in take.items()
        ]
        said = biomux("identify", *files, "--gallery", self.gallery, data_dir=self.server.data_dir)
        return f"{said['outcome']} {said['reason_code']}".strip()

    def bulk_import(self, takes: Sequence[Take]) -> str:
        """Each take becomes a subject of a new gallery."""
        gallery = self.new_gallery(uuid.uuid4().hex)
        rows = [
            f'{at},{",".join(split(slot))},"{path}"'
            for at, take in enumerate(takes)
            for slot, path in take.items()
        ]
        manifest = self.server.data_dir / "manifest.csv"
        manifest.write_text("\n".join(["subject,trait,position,file", *rows]))
        said = biomux("import", manifest, "--gallery", gallery, data_dir=self.server.data_dir)
        return f"REFUSED {said['refused'][0]['reason_code']}" if said["refused"] else "ENROLLED"


def as_captures(takes: Sequence[Take]) -> list[Capture]:
    return [
        captures.file(split(slot)[0], path, position=split(slot)[1])
        for take in takes
        for slot, path in take.items()
    ]


def split(slot: str) -> tuple[str, str]:
    return slot.partition(":")[::2]


def _ending(decision: Decision) -> str:
    return f"{Outcome.Name(decision.outcome).removeprefix('OUTCOME_')} {decision.reason_code}".strip()
