"""The first process: a worker that also sets the data folder up, starts the others, and monitors accuracy."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress

from biomux import local_server
from biomux.api.grpc.server import check_exposure
from biomux.errors import AlreadyExists
from biomux.names import DEFAULT_GALLERY
from biomux.serving import Listening
from biomux.serving.jobs import monitor_jobs, rewrite_job
from biomux.serving.metrics_page import gather_metrics, start_metrics_page
from biomux.serving.ports import with_reserved_ports
from biomux.serving.worker import Worker
from biomux.serving.worker_processes import WorkerProcess
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import Galleries
from biomux.storage.values import Policy
from biomux.telemetry.logs import configure_logging


def run_main_process(settings: Settings, on_ready: Callable[[Listening], None]) -> None:
    configure_logging(settings)
    check_exposure(settings)
    with with_reserved_ports(settings) as settings, closing(Database(settings)) as database:
        worker, others = Worker(settings, database), list[WorkerProcess]()
        _set_up(worker, database)
        registry = gather_metrics(settings, worker.engine)
        metrics = start_metrics_page(settings, registry, lambda: worker.ready)

        async def start_the_rest(extras: AsyncExitStack) -> None:
            extras.callback(stop_the_rest)
            others.extend(WorkerProcess(settings) for _ in range(settings.workers - 1))
            for process in others:
                await asyncio.to_thread(process.wait_until_ready)
            address = local_server.reachable_at(settings.host, settings.port)
            extras.enter_context(local_server.announcing(settings.data_dir, address, settings.tls_cert))
            worker.scheduler.start(
                *monitor_jobs(settings, worker.engine.monitor, worker.rates), rewrite_job(database)
            )
            on_ready(
                Listening(
                    address,
                    metrics,
                    _console_url(settings),
                    str(settings.data_dir / local_server.KEY_FILE),
                    worker.faults,
                )
            )

        def stop_the_rest() -> None:
            for process in others:
                process.stop()

        asyncio.run(worker.run(start_the_rest))
        for process in others:
            process.join()


def _console_url(settings: Settings) -> str | None:
    if not (settings.console and settings.console_port):
        return None
    address = local_server.reachable_at(settings.console_host, settings.console_port)
    return f"{'https' if settings.tls_cert else 'http'}://{address}/"


def _set_up(worker: Worker, database: Database) -> None:
    with suppress(AlreadyExists):
        Galleries(database).create(DEFAULT_GALLERY, Policy())
    if worker.settings.local_key:
        worker.keys.keep_local(worker.settings.data_dir / local_server.KEY_FILE)
