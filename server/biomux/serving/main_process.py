"""The first process: a worker that also sets the data folder up, starts the others, and monitors accuracy."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress

from biomux import local_server
from biomux.api.api import Api
from biomux.api.grpc.server import check_exposure
from biomux.console.site import console
from biomux.console.status import Status
from biomux.errors import AlreadyExists, NotConfigured
from biomux.names import DEFAULT_GALLERY
from biomux.serving import Listening
from biomux.serving.jobs import monitor_jobs, rewrite_job
from biomux.serving.metrics_page import gather_metrics, start_metrics_page
from biomux.serving.worker import Worker
from biomux.serving.worker_processes import WorkerProcess
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import Galleries
from biomux.storage.values import Policy
from biomux.telemetry.logs import configure_logging
from biomux_client.connection import join_address


def run_main_process(settings: Settings, on_ready: Callable[[Listening], None]) -> None:
    configure_logging(settings)
    check_exposure(settings)
    with _reserved_port(settings) as port, closing(Database(settings)) as database:
        settings = settings.model_copy(update={"port": port})
        worker, others = Worker(settings, database), list[WorkerProcess]()
        _set_up(worker, database)
        registry = gather_metrics(settings, worker.engine)
        metrics = start_metrics_page(settings, registry, lambda: worker.ready)
        status = Status(worker.engine, registry, lambda: worker.ready, lambda: worker.faults)

        async def start_the_rest(api: Api, extras: AsyncExitStack) -> None:
            page = (
                await extras.enter_async_context(console(settings, api, status)) if settings.console else None
            )
            extras.callback(stop_the_rest)
            others.extend(WorkerProcess(settings) for _ in range(settings.workers - 1))
            for process in others:
                await asyncio.to_thread(process.wait_until_ready)
            address = local_server.reachable_at(settings.host, port)
            extras.enter_context(local_server.announcing(settings.data_dir, address, settings.tls_cert))
            worker.scheduler.start(*monitor_jobs(settings, worker.engine.monitor), rewrite_job(database))
            on_ready(
                Listening(
                    address, metrics, page, str(settings.data_dir / local_server.KEY_FILE), worker.faults
                )
            )

        def stop_the_rest() -> None:
            for process in others:
                process.stop()

        asyncio.run(worker.run(start_the_rest))
        for process in others:
            process.join()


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


def _set_up(worker: Worker, database: Database) -> None:
    with suppress(AlreadyExists):
        Galleries(database).create(DEFAULT_GALLERY, Policy())
    if worker.settings.local_key:
        worker.keys.keep_local(worker.settings.data_dir / local_server.KEY_FILE)
