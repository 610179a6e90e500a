"""The worker processes beside the first, so that Python's lock is not the ceiling."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from contextlib import closing
from multiprocessing.connection import Connection

from prometheus_client import multiprocess

from biomux.errors import Unavailable
from biomux.serving.worker import Worker
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.telemetry.logs import configure_logging

RESTART_SECONDS = 1.0

log = logging.getLogger(__name__)
_spawn = multiprocessing.get_context("spawn")  # gRPC does not survive a fork


class WorkerProcess:
    """A worker process that is started again if it dies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stopping = threading.Event()
        self._turn = threading.Lock()
        self._start()

    def wait_until_ready(self) -> None:
        try:
            self._ready.recv()
        except EOFError:
            raise Unavailable(
                "WORKER_FAILED", "A worker process did not start. The log has its error."
            ) from None
        threading.Thread(target=self._keep_alive, name="worker supervisor", daemon=True).start()

    def stop(self) -> None:
        """Returns at once, so that all workers drain together."""
        with self._turn:
            self._stopping.set()
            self._process.terminate()

    def join(self) -> None:
        self._process.join()

    def _start(self) -> None:
        self._ready, sender = _spawn.Pipe(duplex=False)
        self._process = _spawn.Process(target=_run_worker, args=(self._settings, sender))
        self._process.start()
        sender.close()

    def _keep_alive(self) -> None:
        while True:
            self._process.join()
            if self._stopping.wait(RESTART_SECONDS):
                return
            log.error(
                "Worker %s ended with status %s, and is replaced", self._process.pid, self._process.exitcode
            )
            multiprocess.mark_process_dead(self._process.pid)
            with self._turn:
                if not self._stopping.is_set():
                    self._start()


def _run_worker(settings: Settings, ready: Connection) -> None:
    async def on_ready(*_: object) -> None:
        ready.send(True)

    configure_logging(settings)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with closing(Database(settings)) as database:
        asyncio.run(Worker(settings, database).run(on_ready))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
