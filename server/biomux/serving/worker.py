"""One process that answers calls. Each is a replica: it follows the gallery's revision in SQL."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from biomux.api.server import GrpcServer
from biomux.engine.engine import Engine
from biomux.engine.toolkit import Toolkit
from biomux.engine.warm_up import warm_up
from biomux.errors import BiomuxError
from biomux.gallery.database import Database
from biomux.gallery.keys import Keys
from biomux.gallery.store import Store
from biomux.settings import Settings
from biomux.telemetry.metrics import TRAIT_READY

HEALTH_SECONDS = 2.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.engine = Engine(Toolkit(settings), Store(database, settings))
        self.keys = Keys(database)
        self.faults: dict[str, str] = {}

    async def run(
        self, on_ready: Callable[[], Awaitable[None]], on_stop: Callable[[], None] = lambda: None
    ) -> None:
        warm_up(self.engine.toolkit)
        self.engine.store.refresh()
        gc.freeze()  # a full collection over all that was imported would stall calls for tens of milliseconds
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stopping.set))
        server = GrpcServer(
            self.settings, self.engine, self.keys
        )  # only now, or callers would queue at its port
        await self._check_health(server)
        await server.start()
        try:
            await on_ready()
            while not stopping.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), HEALTH_SECONDS)
                await self._check_health(server)
        finally:
            on_stop()
            await server.stop()

    async def _check_health(self, server: GrpcServer) -> None:
        self.faults, ready = await asyncio.to_thread(self.engine.toolkit.faults), True
        try:
            await asyncio.to_thread(self.engine.store.refresh)
        except BiomuxError as error:
            log.error("Not ready: %s", error)
            ready = False
        for trait, fault in self.faults.items():
            TRAIT_READY.labels(trait).set(not fault)
        await server.report_health(ready=ready, faults=self.faults)
