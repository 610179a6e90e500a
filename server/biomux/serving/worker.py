"""One process that answers calls. Each is a replica: it follows the gallery's revision in SQL."""

import asyncio
import gc
import logging
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress

from prometheus_client import PROCESS_COLLECTOR

from biomux.api.server import GrpcServer
from biomux.engine.engine import Engine
from biomux.engine.toolkit import Toolkit
from biomux.engine.warm_up import warm_up
from biomux.errors import BiomuxError, Unavailable
from biomux.gallery.database import Database
from biomux.gallery.keys import Keys
from biomux.gallery.store import Store
from biomux.serving.redis_chores import start_redis_chores
from biomux.settings import Settings
from biomux.telemetry.metrics import CPU_SECONDS, READY, RESIDENT_BYTES, TRAIT_READY

HEALTH_SECONDS = 2.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.engine = Engine(Toolkit(settings), Store(database, settings))
        self.keys = Keys(database)
        self.faults: dict[str, str] = {}
        self.ready = False
        self._cpu_seconds = 0.0

    async def run(self, on_ready: Callable[[GrpcServer, AsyncExitStack], Awaitable[None]]) -> None:
        """What `on_ready` puts on the stack is undone before the calls drain."""
        warm_up(self.engine.toolkit)
        self.engine.store.refresh()
        gc.freeze()  # a full collection over all that was imported would stall calls for tens of milliseconds
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stopping.set))
        server = GrpcServer(
            self.settings, self.engine, self.keys
        )  # only now, or callers would queue at its port
        await self._report(server, await asyncio.to_thread(self._obstacle))
        await server.start()
        watching, chores_over = asyncio.create_task(self._watch_health(server)), threading.Event()
        start_redis_chores(self.settings, self.engine.store, chores_over)
        extras = AsyncExitStack()
        try:
            await on_ready(server, extras)
            log.info("Serving", extra={"port": server.port})
            await stopping.wait()
        finally:
            log.info("Draining")
            watching.cancel()
            chores_over.set()
            self.ready = False
            await extras.aclose()
            await server.stop()
            log.info("Stopped")

    async def _watch_health(self, server: GrpcServer) -> None:
        while True:
            await asyncio.sleep(HEALTH_SECONDS)
            check = asyncio.create_task(asyncio.to_thread(self._obstacle))
            if not (await asyncio.wait([check], timeout=self.settings.database_timeout_seconds))[0]:
                await self._report(server, "The gallery was not read in time.")
            await self._report(server, await check)

    def _obstacle(self) -> str:
        """What keeps this worker from being ready, or nothing."""
        toolkit = self.engine.toolkit
        try:
            self.faults = toolkit.faults()
            self.engine.store.refresh()
        except Exception as error:
            if not isinstance(error, BiomuxError):
                log.exception("The health check failed")
            return str(error) or repr(error)
        # A model that is missing disables its trait alone. One that Triton has yet to give is waited for.
        for trait in [trait for trait, fault in self.faults.items() if fault and self.settings.triton]:
            with suppress(BiomuxError):
                try:
                    toolkit.extractor(trait)
                    toolkit.liveness_checks(trait)
                except Unavailable as error:
                    return error.message
        return ""

    async def _report(self, server: GrpcServer, obstacle: str) -> None:
        if obstacle:
            log.error("Not ready: %s", obstacle)
        elif not self.ready:
            log.info("Ready")
        self.ready = not obstacle
        READY.set(self.ready)
        for trait, fault in self.faults.items():
            TRAIT_READY.labels(trait).set(not fault)
        self._note_usage()
        await server.report_health(ready=self.ready, faults=self.faults)

    def _note_usage(self) -> None:
        """The client's own process metrics would cover the first worker alone."""
        before, self._cpu_seconds = self._cpu_seconds, time.process_time()
        CPU_SECONDS.inc(self._cpu_seconds - before)
        for family in PROCESS_COLLECTOR.collect():
            if family.name == "process_resident_memory_bytes":
                RESIDENT_BYTES.set(family.samples[0].value)
