"""Face Identify's throughput as one server is given more cores, with its default number of workers."""

import os
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import face_load, samples
from biomux.serving.subprocess_server import running_server

LOAD_SECONDS = 8


def run() -> dict[str, Any]:
    """The callers run on any core, so they take a little from the server when it has them all."""
    cores, found = sorted(os.sched_getaffinity(0)), dict[str, Any]()
    with tempfile.TemporaryDirectory() as folder:
        settings: dict[str, Any] = {
            "models_dir": samples.MODELS,
            "plugins": "face fusion",
            "watch_seconds": 3600,
            "workers": None,
        }
        with running_server(Path(folder), **settings) as server:
            face_load.enroll(server)
        for count in (2**power for power in range(len(cores).bit_length())):
            os.sched_setaffinity(0, cores[:count])  # the server inherits it
            with running_server(Path(folder), **settings) as server:
                os.sched_setaffinity(0, cores)
                found[f"{count} cores"] = face_load.heavy_load(server, 2, 3 * count, LOAD_SECONDS)
    return found
