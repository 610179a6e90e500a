"""Serves the metrics of all workers on one page, and readiness beside it for probes that can't speak TLS."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import prometheus_client
from prometheus_client.multiprocess import MultiProcessCollector

from biomux.engine.engine import Engine
from biomux.errors import NotConfigured, Unavailable
from biomux.settings import Settings
from biomux.telemetry.accuracy import AccuracyCollector
from biomux.telemetry.metrics import VERSION
from biomux_client.connection import join_address


def all_workers(settings: Settings) -> prometheus_client.CollectorRegistry:
    registry = prometheus_client.REGISTRY
    if settings.workers > 1:
        MultiProcessCollector(registry := prometheus_client.CollectorRegistry())
    return registry


def gather_metrics(settings: Settings, engine: Engine) -> prometheus_client.CollectorRegistry:
    def sizes() -> dict[str, int]:
        with suppress(Unavailable):
            return {gallery.name: gallery.subject_count for gallery in engine.galleries.page()}
        return {}

    VERSION.labels(version("biomux")).set(1)
    prometheus_client.disable_created_metrics()
    registry = all_workers(settings)
    registry.register(
        AccuracyCollector(
            sizes,
            lambda: engine.monitor.trial_sets,
            lambda: engine.monitor.provisional,
            lambda: engine.monitor.ages,
        )
    )
    return registry


def start_metrics_page(
    settings: Settings, registry: prometheus_client.CollectorRegistry, is_ready: Callable[[], bool]
) -> str:
    """Its address."""
    try:
        server, _ = prometheus_client.start_http_server(
            settings.metrics_port, settings.metrics_host, registry
        )
    except OSError as error:
        raise NotConfigured(
            "CANNOT_LISTEN",
            f"Can't serve metrics on port {settings.metrics_port}: {error.strerror}. Set --metrics-port.",
        ) from error
    metrics = server.get_app()

    def route(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if request["PATH_INFO"] != "/ready":
            assert metrics
            return metrics(request, respond)
        status = "200 OK" if is_ready() else "503 Service Unavailable"
        respond(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    server.set_app(route)
    return f"http://{join_address(settings.metrics_host, server.server_port)}/metrics"
