"""Publishes events to an MQTT 5 broker. Availability and discovery are retained, and events never are."""

import asyncio
import json
import logging
import math
import secrets
import ssl
from collections import deque
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from biomux_client.addresses import host_of
from biomux_client.sensor import metrics
from biomux_client.sensor.backoff import pause_seconds
from biomux_client.sensor.events import DECISION, UP, Event
from biomux_client.sensor.home_assistant import OFFLINE, ONLINE, Topics, discovery, event_type
from biomux_client.sensor.site import Mqtt, Site

KEEPALIVE_SECONDS = 5
REPLY_SECONDS = 3
MOST_WAITING = 1000

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, site: Site, settings: Mqtt) -> None:
        self._settings = settings
        self._topics = Topics(settings.topic, site.name)
        self._availability = dict.fromkeys(site.sources, OFFLINE)
        self._waiting: deque[Event] = deque()
        self._more = asyncio.Event()
        self._failures = 0
        # The same for every connection, so that a new one ends the old, whose will can't then come late.
        self._identifier = f"biomux-{site.name}-{secrets.token_hex(4)}"
        self._tls = ssl.create_default_context(cafile=settings.tls_ca) if settings.uses_tls else None

    def tell(self, event: Event) -> None:
        if event.fields["type"] != DECISION:
            self._availability[event.fields["source"]] = ONLINE if event.fields["type"] == UP else OFFLINE
        self._waiting.append(event)
        self._drop_late()
        self._more.set()

    async def run(self) -> None:
        while True:
            try:
                # A new client each time, since an old one would send what it still holds, however late.
                async with self._client() as client:
                    await self._serve(client)
            except* Exception as errors:  # the sources and the other receivers go on
                if not self._failures:
                    cause = errors.exceptions[0]
                    log.warning("The MQTT broker is lost. %s: %s", host_of(self._settings.url), cause)
                self._failures += 1
            self._drop_late()
            await asyncio.sleep(pause_seconds(self._failures))

    def _client(self) -> aiomqtt.Client:
        url = urlsplit(self._settings.url)
        return aiomqtt.Client(
            url.hostname or "",
            url.port or (8883 if self._tls else 1883),
            username=url.username and unquote(url.username),
            password=url.password and unquote(url.password),
            identifier=self._identifier,
            protocol=aiomqtt.ProtocolVersion.V5,
            will=aiomqtt.Will(self._topics.agent, OFFLINE, qos=1, retain=True),
            keepalive=KEEPALIVE_SECONDS,
            timeout=REPLY_SECONDS,
            tls_context=self._tls,
        )

    async def _serve(self, client: aiomqtt.Client) -> None:
        try:
            await self._announce(client)
            log.info("The MQTT broker is connected.")
            self._failures = 0
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._publish_waiting(client))
                async for _ in client.messages:  # nothing comes, but it raises when the connection ends
                    pass
        finally:
            with suppress(aiomqtt.MqttError):  # a broker sends no will after an orderly end
                await client.publish(self._topics.agent, OFFLINE, qos=1, retain=True, timeout=1)

    async def _announce(self, client: aiomqtt.Client) -> None:
        """On every connection, as the broker may have lost all that it retained."""
        for source in self._availability:
            entities = discovery(self._topics, self._settings.discovery_topic, source)
            for topic, entity in entities.items() if self._settings.discovery else ():
                await client.publish(topic, json.dumps(entity), qos=1, retain=True)
            await self._publish_availability(client, source)
        await client.publish(self._topics.agent, ONLINE, qos=1, retain=True)

    async def _publish_availability(self, client: aiomqtt.Client, source: str) -> None:
        topic = self._topics.of(source, "availability")
        await client.publish(topic, self._availability[source], qos=1, retain=True)

    async def _publish_waiting(self, client: aiomqtt.Client) -> None:
        while True:
            self._drop_late()
            if not self._waiting:
                self._more.clear()
                await self._more.wait()
                continue
            event = self._waiting.popleft()
            try:
                await self._publish(client, event)
            except BaseException:
                self._waiting.appendleft(event)
                raise
            metrics.DELIVERIES.labels("mqtt", "delivered").inc()

    async def _publish(self, client: aiomqtt.Client, event: Event) -> None:
        source, leaf, fields = event.fields["source"], "status", event.fields
        if fields["type"] == DECISION:
            leaf, fields = "decision", fields | {"event_type": event_type(fields)}
        else:
            await self._publish_availability(client, source)
        properties = Properties(PacketTypes.PUBLISH)
        # Or the broker would keep it for a subscriber who is away.
        properties.MessageExpiryInterval = max(math.floor(event.seconds_left), 1)
        await client.publish(self._topics.of(source, leaf), json.dumps(fields), qos=1, properties=properties)

    def _drop_late(self) -> None:
        timely = [event for event in self._waiting if event.seconds_left > 0][-MOST_WAITING:]
        metrics.DELIVERIES.labels("mqtt", "dropped").inc(len(self._waiting) - len(timely))
        self._waiting = deque(timely)
