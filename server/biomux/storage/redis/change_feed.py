"""Tells the other replicas which gallery has changed, so that they catch up before a search has to.

A message is only a hint. Every search checks the gallery's revision in SQL, so one that is lost costs time.
"""

from collections.abc import Iterator
from contextlib import closing

from biomux.storage.redis.connection import RedisConnection
from biomux.telemetry.metrics import FEED_MESSAGES

CHANNEL = "biomux:changes"
QUIET_SECONDS = 1.0
_MOST_AT_ONCE = 10_000


def changes(link: RedisConnection) -> Iterator[set[str]]:
    """The names of the galleries announced since the last yield: none after a quiet second."""
    with link.client() as client, closing(client.pubsub()) as feed:
        feed.subscribe(CHANNEL)
        while True:
            names: list[str] = []
            while len(names) < _MOST_AT_ONCE and (
                message := feed.get_message(timeout=0 if names else QUIET_SECONDS)
            ):
                if message["type"] == "message":
                    names.append(message["data"].decode(errors="replace"))
            FEED_MESSAGES.inc(len(names))
            yield set(names)
