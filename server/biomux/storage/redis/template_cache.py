"""Keeps encrypted templates in Redis. SQL stays the truth, so a failure here costs only time."""

import logging
import struct
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from biomux.errors import Unavailable
from biomux.settings import Settings
from biomux.storage.redis.change_feed import CHANNEL
from biomux.storage.redis.connection import EXPIRY_SECONDS, RedisConnection
from biomux.telemetry.metrics import CACHE_ERRORS, CACHE_READS

TIMEOUT_SECONDS = 2.0
PAUSE_SECONDS = 2.0

log = logging.getLogger(__name__)


class TemplateCache:
    """A value is the `version` of the subject's row, then the sealed templates. Any other version is a miss."""

    def __init__(self, settings: Settings) -> None:
        self.link = RedisConnection(settings, TIMEOUT_SECONDS)
        self._paused_until = 0.0

    def read(self, gallery: str, versions: Mapping[int, bytes]) -> dict[int, bytes]:
        replies = self._send(lambda pipe: [pipe.get(_key(gallery, number)) for number in versions])
        found = {
            number: value.removeprefix(wanted)
            for (number, wanted), value in zip(versions.items(), replies, strict=False)
            if value and value.startswith(wanted)
        }
        CACHE_READS.labels("hit").inc(len(found))
        CACHE_READS.labels("miss").inc(len(versions) - len(found))
        return found

    def write(self, gallery: str, subjects: Sequence[tuple[int, bytes, bytes]]) -> None:
        """Each is a number, a version and sealed templates."""
        self._send(
            lambda pipe: [
                pipe.set(_key(gallery, number), of_row + sealed, ex=EXPIRY_SECONDS)
                for number, of_row, sealed in subjects
            ]
        )

    def erase(self, gallery: str, numbers: Sequence[int]) -> None:
        self._send(lambda pipe: [pipe.delete(_key(gallery, number)) for number in numbers], urgent=True)

    def erase_gallery(self, gallery: str) -> None:
        def queue(pipe: Any) -> None:
            with self.link.client() as client:
                for key in client.scan_iter(_key(gallery, "*"), count=1000):
                    pipe.delete(key)

        self._send(queue, urgent=True)

    def announce(self, gallery_name: str) -> None:
        """Tells the change feed. Any node of a cluster passes it on to all."""
        if not self._paused:
            with self._unless_away(), self.link.client() as client:
                client.publish(CHANNEL, gallery_name)

    @property
    def _paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def _send(self, queue: Callable[[Any], object], *, urgent: bool = False) -> list[Any]:
        if urgent or not self._paused:
            with self._unless_away():
                return self.link.send(queue)
        return []

    @contextmanager
    def _unless_away(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            CACHE_ERRORS.inc()
            log.warning("The cache failed, so SQL answers alone. %s", error)
            self._paused_until = time.monotonic() + PAUSE_SECONDS


def version(revision: int, enroll_time: float) -> bytes:
    """A restored database uses its revisions again, but not its times."""
    return struct.pack(">dq", enroll_time, revision)


def _key(gallery: str, number: int | str) -> str:
    return f"biomux:{gallery}:{number}"
