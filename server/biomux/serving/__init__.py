"""Starts a server, keeps it in order, and stops it."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

from biomux.settings import Settings


@dataclass(frozen=True)
class Listening:
    address: str
    metrics: str
    console: str | None
    key_file: str
    traits: dict[str, str]
    """What stops each from serving, or nothing."""


def serve(settings: Settings, on_ready: Callable[[Listening], None]) -> None:
    """Returns after SIGINT or SIGTERM, once the calls in progress have ended."""
    with tempfile.TemporaryDirectory(prefix="biomux-metrics-") as counters:
        if settings.workers > 1:  # the Prometheus client reads this as it is imported
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        from biomux.serving.main_process import run_main_process

        run_main_process(settings, on_ready)
