"""One process that answers calls. Each is a replica: it follows the gallery's revision in SQL."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from prometheus_client import PROCESS_COLLECTOR

from biomux.api.api import Api
from biomux.api.grpc.server import GrpcServer
from biomux.api.services.status import ServerState
from biomux.console.site import start_site
from biomux.engine.engine import Engine
from biomux.engine.plugins.components import Components
from biomux.engine.plugins.warm_up import warm_up
from biomux.errors import BiomuxError
from biomux.search.indexes import Indexes
from biomux.security.api_keys import ApiKeys
from biomux.security.audit import AuditLog
from biomux.security.authentication import Authenticator
from biomux.serving.jobs import search_jobs, security_jobs, storage_jobs
from biomux.serving.metrics_page import all_workers
from biomux.serving.ports import listener
from biomux.serving.scheduler import Job, Scheduler, on_event_loop
from biomux.serving.shared_rates import SharedRates
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.store import Store
from biomux.telemetry.metrics import CPU_SECONDS, READY, RESIDENT_BYTES, TRAIT_READY
from biomux.telemetry.tracing import exporting_spans

HEALTH_SECONDS = 2.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self._components = Components(settings)
        self._store = Store(database, settings, self._components.positions)
        self._indexes = Indexes(self._store, settings)
        self._audit = AuditLog(database)
        self.keys = ApiKeys(database)
        self.engine = Engine(self._components, self._store, self._indexes)
        self.scheduler = Scheduler()
        self.rates = SharedRates(settings)
        self.faults: dict[str, str] = {}
        self.ready = False
        self._draining = False
        self._cpu_seconds = 0.0

    async def run(self, on_ready: Callable[[AsyncExitStack], Awaitable[None]]) -> None:
        """What `on_ready` puts on the stack is undone before the calls drain."""
        with exporting_spans(self.settings):
            await self._serve(on_ready)

    async def _serve(self, on_ready: Callable[[AsyncExitStack], Awaitable[None]]) -> None:
        warm_up(self._components)
        self._refresh()
        gc.freeze()  # a full collection over all that was imported would stall calls for tens of milliseconds
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stopping.set))
        authenticator = Authenticator(self.keys)
        state = ServerState(
            all_workers(self.settings), lambda: self.ready, lambda: self.faults, self.rates.latest
        )
        api = Api(self.settings, self.engine, authenticator, self._audit, state)
        server = GrpcServer(self.settings, api)  # only now, or callers would queue at its port
        await self._check_health(server)
        await server.start()
        self.scheduler.start(
            Job("Checking health", HEALTH_SECONDS, on_event_loop(partial(self._check_health, server))),
            *security_jobs(self.settings, authenticator, self._audit),
            *storage_jobs(self.settings, self._store, self.engine),
            *search_jobs(self.settings, self._indexes),
        )
        extras, stops = AsyncExitStack(), [server.stop]
        try:
            if self.settings.console:
                socket = listener(self.settings.console_host, self.settings.console_port or 0)
                stops.append((await start_site(self.settings, api, socket)).cleanup)
            await on_ready(extras)
            log.info("Serving", extra={"port": server.port})
            await stopping.wait()
        finally:
            log.info("Draining")
            self._draining, self.ready = True, False
            await extras.aclose()
            api.end_feeds()
            await asyncio.gather(*(stop() for stop in stops))
            api.jobs.close()
            await asyncio.to_thread(self._finish_background_work)
            log.info("Stopped")

    def _refresh(self) -> None:
        self._store.subjects.check_key()
        self._indexes.refresh()

    def _finish_background_work(self) -> None:
        self.scheduler.stop()
        try:
            self._audit.flush()
            self._store.database.empty_journal()
        except BiomuxError as error:
            log.error("The last background work failed: %s", error)

    async def _check_health(self, server: GrpcServer) -> None:
        check = asyncio.create_task(asyncio.to_thread(self._obstacle))
        if not (await asyncio.wait([check], timeout=self.settings.database_timeout_seconds))[0]:
            await self._report(server, "The gallery was not read in time.")
        await self._report(server, await check)

    def _obstacle(self) -> str:
        """What keeps this worker from being ready, or nothing."""
        try:
            self.faults = self._components.faults()
            self._refresh()
        except Exception as error:
            if not isinstance(error, BiomuxError):
                log.exception("The health check failed")
            return str(error) or repr(error)
        return self._components.awaited_model()

    async def _report(self, server: GrpcServer, obstacle: str) -> None:
        if self._draining:
            return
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
