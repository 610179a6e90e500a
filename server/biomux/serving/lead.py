"""The first process: a worker that also sets the data folder up, starts the others, and keeps watch."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress

from biomux import local_server
from biomux.api.server import GrpcServer, check_exposure
from biomux.console.site import console
from biomux.console.status import Status
from biomux.engine.engine import Engine
from biomux.errors import AlreadyExists, NotConfigured
from biomux.gallery.database import Database
from biomux.gallery.values import DEFAULT_GALLERY, Policy
from biomux.serving import Listening
from biomux.serving.followers import Follower
from biomux.serving.metrics_page import gather_metrics, start_metrics_page
from biomux.serving.worker import Worker
from biomux.settings import Settings
from biomux.telemetry.logs import configure_logging
from biomux_client.connection import join_address

WATCH_REST = 20
"""The watch rests this many times as long as it worked, so it takes a twentieth of one core at most."""

log = logging.getLogger(__name__)


def lead(settings: Settings, on_ready: Callable[[Listening], None]) -> None:
    configure_logging(settings)
    check_exposure(settings)
    with _reserved_port(settings) as port, closing(Database(settings)) as database:
        settings = settings.model_copy(update={"port": port})
        worker, followers = Worker(settings, database), list[Follower]()
        _set_up(worker)
        registry = gather_metrics(settings, worker.engine)
        metrics = start_metrics_page(settings, registry, lambda: worker.ready)
        status = Status(worker.engine, registry, lambda: worker.ready, lambda: worker.faults)

        async def start_the_rest(server: GrpcServer, extras: AsyncExitStack) -> None:
            page = (
                await extras.enter_async_context(console(settings, server, status))
                if settings.console
                else None
            )
            extras.callback(stop_the_rest)
            followers.extend(Follower(settings) for _ in range(settings.workers - 1))
            for follower in followers:
                await asyncio.to_thread(follower.wait_until_ready)
            address = local_server.reachable_at(settings.host, port)
            local_server.announce(settings.data_dir, address, settings.tls_cert)
            threading.Thread(
                target=_keep_watch, args=(worker.engine, settings.watch_seconds), name="watch", daemon=True
            ).start()
            on_ready(
                Listening(
                    address, metrics, page, str(settings.data_dir / local_server.KEY_FILE), worker.faults
                )
            )

        def stop_the_rest() -> None:
            for follower in followers:
                follower.stop()

        asyncio.run(worker.run(start_the_rest))
        for follower in followers:
            follower.join()


@contextmanager
def _reserved_port(settings: Settings) -> Iterator[int]:
    """Workers share the port, so gRPC would not notice that another server has it."""
    host = settings.host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, settings.port), family=family) as alone:
            port = alone.getsockname()[1]
    except OSError as error:
        address = join_address(host, settings.port)
        raise NotConfigured("CANNOT_LISTEN", f"Can't listen on {address}: {error.strerror}.") from error
    with socket.socket(family) as holder:
        if hasattr(socket, "SO_REUSEPORT"):
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.bind((host, port))
        yield port


def _set_up(worker: Worker) -> None:
    with suppress(AlreadyExists):
        worker.engine.store.galleries.create(DEFAULT_GALLERY, Policy())
    if worker.settings.local_key:
        worker.keys.keep_local(worker.settings.data_dir / local_server.KEY_FILE)


def _keep_watch(engine: Engine, pause: float) -> None:
    while True:
        start = time.thread_time()
        try:
            engine.watch.run(engine.store.galleries.page())
        except Exception:
            log.exception("The error rates were not measured")
        time.sleep(max(pause, WATCH_REST * (time.thread_time() - start)))
