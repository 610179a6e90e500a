"""Starts a server, keeps it in order, and stops it."""

import asyncio
import logging
import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import prometheus_client

from biomux import local_server
from biomux.api.server import GrpcServer, check_exposure
from biomux.engine.engine import Engine
from biomux.engine.toolkit import Toolkit
from biomux.engine.warm_up import warm_up
from biomux.errors import AlreadyExists, BiomuxError, NotConfigured, Unavailable
from biomux.gallery.database import Database
from biomux.gallery.keys import Keys
from biomux.gallery.store import Store
from biomux.gallery.values import DEFAULT_GALLERY, Policy
from biomux.private_files import write_private
from biomux.settings import Settings
from biomux.telemetry.accuracy import AccuracyCollector
from biomux.telemetry.metrics import TRAIT_READY
from biomux_client.connection import join_address

HEALTH_SECONDS = 2.0
WATCH_REST = 20
"""The watch rests this many times as long as it worked, so it takes a twentieth of one core at most."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    address: str
    metrics: str
    key_file: str
    traits: dict[str, str]
    """What stops each from serving, or nothing."""


def serve(settings: Settings, on_ready: Callable[[Listening], None]) -> None:
    """Returns after SIGINT or SIGTERM, once the calls in progress have ended."""
    check_exposure(settings)
    database = Database(settings)
    try:
        engine, keys = Engine(Toolkit(settings), Store(database, settings)), Keys(database)
        with suppress(AlreadyExists):
            engine.store.galleries.create(DEFAULT_GALLERY, Policy())
        if not keys.names():
            write_private(
                settings.data_dir / local_server.KEY_FILE, keys.create(f"local-{secrets.token_hex(3)}") + "\n"
            )
        asyncio.run(_run(settings, engine, keys, on_ready))
    finally:
        database.close()


async def _run(settings: Settings, engine: Engine, keys: Keys, on_ready: Callable[[Listening], None]) -> None:
    server, metrics = GrpcServer(settings, engine, keys), _start_metrics(settings, engine)
    warm_up(engine.toolkit)
    engine.store.refresh()
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    faults = await _check_health(engine, server)
    await server.start()
    host = {"0.0.0.0": "localhost", "::": "localhost"}.get(settings.host, settings.host)
    address = join_address(host, server.port)
    local_server.announce(settings.data_dir, address, settings.tls_cert)
    threading.Thread(
        target=_keep_watch, args=(engine, settings.watch_seconds), name="watch", daemon=True
    ).start()
    on_ready(Listening(address, metrics, str(settings.data_dir / local_server.KEY_FILE), faults))
    while not stopping.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), HEALTH_SECONDS)
        await _check_health(engine, server)
    await server.stop()


async def _check_health(engine: Engine, server: GrpcServer) -> dict[str, str]:
    faults, ready = await asyncio.to_thread(engine.toolkit.faults), True
    try:
        await asyncio.to_thread(engine.store.refresh)
    except BiomuxError as error:
        log.error("Not ready: %s", error)
        ready = False
    for trait, fault in faults.items():
        TRAIT_READY.labels(trait).set(not fault)
    await server.report_health(ready=ready, faults=faults)
    return faults


def _keep_watch(engine: Engine, pause: float) -> None:
    while True:
        start = time.thread_time()
        try:
            engine.watch.run(engine.store.galleries.page())
        except Exception:
            log.exception("The error rates were not measured")
        time.sleep(max(pause, WATCH_REST * (time.thread_time() - start)))


def _start_metrics(settings: Settings, engine: Engine) -> str:
    def sizes() -> dict[str, int]:
        with suppress(Unavailable):
            return {gallery.name: gallery.subject_count for gallery in engine.store.galleries.page()}
        return {}

    prometheus_client.disable_created_metrics()
    prometheus_client.REGISTRY.register(
        AccuracyCollector(sizes, lambda: engine.watch.trial_sets, lambda: engine.watch.provisional)
    )
    try:
        server, _ = prometheus_client.start_http_server(settings.metrics_port, settings.metrics_host)
    except OSError as error:
        raise NotConfigured(
            "CANNOT_LISTEN",
            f"Can't serve metrics on port {settings.metrics_port}: {error.strerror}. Set --metrics-port.",
        ) from error
    return f"http://{join_address(settings.metrics_host, server.server_port)}/metrics"
