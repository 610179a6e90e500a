"""One named source: its readers, its stream, and the events that come of them."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from biomux_client.media.pictures import Picture, Reading
from biomux_client.sensor import metrics
from biomux_client.sensor.events import Event, Fault, decision_event, status_event
from biomux_client.sensor.reader import readers_of
from biomux_client.sensor.site import Site
from biomux_client.sensor.uplink import Uplink
from biomux_client.v1.decisions_pb2 import Decision

STALE_SECONDS = 4.0
"""Longer than the server takes to notice that someone has left."""
SILENT_SECONDS = 1.5
"""Shorter than that, so that a camera's failure doesn't pass for someone's leaving."""
CHECK_EVERY_SECONDS = 0.2

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, site: Site, name: str, tell: Callable[[Event], None]) -> None:
        self._site, self._name, self._tell = site, name, tell
        self._readers = readers_of(site.sources[name])
        self._uplink = Uplink(site, name, self._decided)
        self._told: set[str] = set()
        """The codes of this outage, each of which is told once; or an empty one, if the source is up."""
        for metric in (
            metrics.SOURCE_UP,
            metrics.FRAMES,
            metrics.SENT_FRAMES,
            metrics.SENT_BYTES,
            metrics.STALE_DECISIONS,
        ):
            metric.labels(name)

    async def run(self) -> None:
        for reader in self._readers:
            reader.start(self._take)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._uplink.run())
            while True:
                self._check()
                await asyncio.sleep(CHECK_EVERY_SECONDS)

    def _take(self, reading: Reading, changed_at: float) -> None:
        metrics.FRAMES.labels(self._name).inc(isinstance(reading, Picture))
        self._uplink.offer(reading, changed_at)

    def _check(self) -> None:
        fault = next(filter(None, [*(reader.fault for reader in self._readers), self._uplink.fault]), None)
        started = self._uplink.answered and all(reader.last_read > -math.inf for reader in self._readers)
        if (fault or started) and (code := fault.reason_code if fault else "") not in self._told:
            self._report(fault)
            self._told = {code} | (self._told - {""} if fault else set())

    def _report(self, fault: Fault | None) -> None:
        metrics.SOURCE_UP.labels(self._name).set(not fault)
        if fault:
            metrics.OUTAGES.labels(self._name, fault.reason_code).inc()
            log.warning("%s is down. %s", self._name, fault.reason)
        else:
            log.info("%s is up.", self._name)
        self._tell(status_event(self._site.name, self._name, fault))

    def _decided(self, decision: Decision) -> bool:
        """False if it came too late for someone who may still be there, and who is owed another."""
        now, reader, captured = time.monotonic(), self._readers[0], decision.last_seen_offset_seconds
        heard = any(each.trait == "voice" for each in decision.trait_liveness)
        # A picture that hasn't changed since may have frozen then.
        if decision.HasField("box") or not heard:
            captured = min(captured, reader.scene.changed_at)
        silent = now - reader.last_read > SILENT_SECONDS
        if silent or now - captured > STALE_SECONDS:
            metrics.STALE_DECISIONS.labels(self._name).inc()
            log.warning("%s: decision %s was dropped, as its capture is stale.", self._name, decision.id)
            return decision.departed and not silent
        self._check()  # so that `up` comes first
        event = decision_event(self._site.name, decision, captured, self._site.deliver_within_seconds)
        metrics.DECISIONS.labels(self._name, event.fields["outcome"]).inc()
        self._tell(event)
        return True
