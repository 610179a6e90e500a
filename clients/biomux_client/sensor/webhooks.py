"""Posts events to a webhook, signed as Standard Webhooks says."""

import asyncio
import logging
import ssl
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp
import standardwebhooks

from biomux_client.addresses import host_of
from biomux_client.sensor import metrics
from biomux_client.sensor.backoff import pause_seconds
from biomux_client.sensor.events import Event
from biomux_client.sensor.site import Webhook

MOST_ATTEMPTS = 8
REPLY_SECONDS = 3.0
MOST_AT_ONCE = 100
_WORTH_RETRYING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}

log = logging.getLogger(__name__)


class Poster:
    """Each event goes by itself, so that one which is being retried holds no other up."""

    def __init__(self, settings: Webhook) -> None:
        self._url = settings.url
        self._signer = standardwebhooks.Webhook(settings.secret)
        tls = ssl.create_default_context(cafile=settings.tls_ca)
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls, limit=MOST_AT_ONCE))
        self._deliveries: set[asyncio.Task[None]] = set()

    def tell(self, event: Event) -> None:
        if len(self._deliveries) >= MOST_AT_ONCE:
            self._drop(event, "too many wait")
            return
        self._deliveries.add(delivery := asyncio.create_task(self._deliver(event)))
        delivery.add_done_callback(self._deliveries.discard)

    async def run(self) -> None:
        async with self._session:
            await asyncio.Event().wait()

    async def _deliver(self, event: Event) -> None:
        cause = "it was late"
        for attempt in range(MOST_ATTEMPTS):
            if (seconds := min(event.seconds_left, REPLY_SECONDS)) <= 0:
                break
            try:
                async with asyncio.timeout(seconds):
                    status = await self._post(event)
            except (aiohttp.ClientError, TimeoutError) as error:  # its text may hold the whole address
                cause = type(error).__name__
            else:
                if 200 <= status < 300:
                    metrics.DELIVERIES.labels("webhook", "delivered").inc()
                    return
                cause = f"status {status}"
                if status not in _WORTH_RETRYING:
                    break
            await asyncio.sleep(min(pause_seconds(attempt), event.seconds_left))
        self._drop(event, cause)

    async def _post(self, event: Event) -> int:
        now, body, event_id = datetime.now(UTC), event.json, event.fields["id"]
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event_id, now, body),
        }
        async with self._session.post(self._url, data=body, headers=headers, allow_redirects=False) as reply:
            return reply.status

    def _drop(self, event: Event, cause: str) -> None:
        metrics.DELIVERIES.labels("webhook", "dropped").inc()
        log.warning("Event %s was not delivered. %s: %s.", event.fields["id"], host_of(self._url), cause)
