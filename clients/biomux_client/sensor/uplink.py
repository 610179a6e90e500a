"""Keeps one source's stream open, on whichever replica answers."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Any

from biomux_client.aio import AsyncClient
from biomux_client.errors import CallError
from biomux_client.media.pacing import Pacer
from biomux_client.media.pictures import Picture, Reading
from biomux_client.sensor import metrics
from biomux_client.sensor.backoff import STEADY_SECONDS, pause_seconds
from biomux_client.sensor.events import Fault
from biomux_client.sensor.site import Site
from biomux_client.v1.captures_pb2 import Capture
from biomux_client.v1.decisions_pb2 import Decision

REPLY_SECONDS = 6.0
"""Three heartbeats."""
WAITING_CAPTURES = 16
_TICK_SECONDS = 0.25
_STREAM_OPTIONS = {
    "gallery",
    "more_galleries",
    "each_face",
    "require_blink",
    "window_seconds",
    "false_positive_rate",
}

log = logging.getLogger(__name__)


class _Stream:
    """A new one starts empty, so that nothing which waited out an outage is sent."""

    def __init__(self, name: str, trait: str) -> None:
        self.pacer = Pacer()
        self._name, self._trait = name, trait
        self._loop = asyncio.get_running_loop()
        self._waiting: asyncio.Queue[Capture] = asyncio.Queue(WAITING_CAPTURES)

    def offer(self, reading: Reading, changed_at: float) -> None:
        if not self._waiting.full() and (capture := self.pacer.wanted(reading, changed_at)):
            metrics.SENT_FRAMES.labels(self._name).inc(isinstance(reading, Picture))
            with suppress(RuntimeError):  # the agent is stopping
                self._loop.call_soon_threadsafe(self._put, capture)

    async def captures(self) -> AsyncIterator[Capture]:
        while True:
            if heartbeat := self.pacer.heartbeat(self._trait):
                self._put(heartbeat)
            try:
                async with asyncio.timeout(_TICK_SECONDS):
                    capture = await self._waiting.get()
            except TimeoutError:
                continue
            metrics.SENT_BYTES.labels(self._name).inc(capture.ByteSize())
            yield capture

    def _put(self, capture: Capture) -> None:
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait(capture)


class Uplink:
    """`decided` gets each decision. If it returns False, the stream starts afresh."""

    def __init__(self, site: Site, name: str, decided: Callable[[Decision], bool]) -> None:
        self.answered = False
        self.fault: Fault | None = None
        """Set once every replica has failed in turn."""
        self._site, self._name, self._source = site, name, site.sources[name]
        self._decided = decided
        self._stream: _Stream | None = None
        self._unanswered = 0

    def offer(self, reading: Reading, changed_at: float) -> None:
        """From any thread."""
        if stream := self._stream:
            stream.offer(reading, changed_at)

    async def run(self) -> None:
        servers, failures = self._site.servers, 0
        first = list(self._site.sources).index(
            self._name
        )  # so that a site's sources spread over the replicas
        for turn in itertools.count(first):
            address, opened = servers[turn % len(servers)], time.monotonic()
            try:
                await self._converse(address)
            except CallError as error:
                self._failed(Fault(error.reason, f"{address}: {error.message}"))
            except TimeoutError:
                self._failed(Fault("SERVER_SILENT", f"{address} does not answer."))
            except Exception as error:  # the other sources go on
                self._failed(Fault("INTERNAL", repr(error)))
            finally:
                self._stream = None
            failures = 0 if time.monotonic() - opened > STEADY_SECONDS else failures + 1
            await asyncio.sleep(pause_seconds(failures) / len(servers))

    def _failed(self, fault: Fault) -> None:
        self._unanswered += 1
        if self._unanswered >= len(self._site.servers):
            self.fault = fault
        elif self._unanswered == 1:
            log.warning("%s moves to another replica. %s", self._name, fault.reason)

    async def _converse(self, address: str) -> None:
        site, source = self._site, self._source
        stream = _Stream(self._name, source.trait if source.has_pictures else "voice")
        options = source.model_dump(include=_STREAM_OPTIONS, exclude_none=True)
        tls = site.model_dump(include={"tls_ca", "tls_client_cert", "tls_client_key"})
        async with AsyncClient(address, site.api_key, **tls) as client:
            events: Any = client.stream_identify(
                stream.captures(), source_name=self._name, continuous=True, **options
            )
            async with aclosing(events), asyncio.timeout(REPLY_SECONDS) as limit:
                async for event in events:
                    limit.reschedule(asyncio.get_running_loop().time() + REPLY_SECONDS)
                    self._stream, self.answered, self.fault, self._unanswered = stream, True, None, 0
                    stream.pacer.hear(event)
                    if isinstance(event, Decision) and not self._decided(event):
                        return
