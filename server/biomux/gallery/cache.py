"""Keeps encrypted templates in Redis. SQL stays the truth, so a failure here costs only time."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import redis

from biomux.errors import NotConfigured
from biomux.telemetry.metrics import CACHE_ERRORS, CACHE_READS

EXPIRY_SECONDS = 7 * 86400
"""Bounds how long a deleted subject can linger in a Redis that was away during the deletion."""
PAUSE_SECONDS = 2.0

log = logging.getLogger(__name__)


class TemplateCache:
    """A value is the subject's revision, then the sealed templates. Any other revision is a miss."""

    def __init__(self, url: str) -> None:
        try:
            self._redis = redis.Redis.from_url(url, socket_timeout=2, socket_connect_timeout=1)
        except ValueError as error:
            raise NotConfigured("BAD_REDIS_URL", f"redis_url can't be used: {error}") from error
        self._paused_until = 0.0

    def read(self, gallery: str, revisions: Mapping[int, int]) -> dict[int, bytes]:
        replies = self._send(lambda pipe: pipe.mget([_key(gallery, number) for number in revisions]))
        found = {
            number: value[8:]
            for (number, revision), value in zip(
                revisions.items(), replies[0] if replies else [], strict=False
            )
            if value and value[:8] == revision.to_bytes(8)
        }
        CACHE_READS.labels("hit").inc(len(found))
        CACHE_READS.labels("miss").inc(len(revisions) - len(found))
        return found

    def write(self, gallery: str, subjects: Sequence[tuple[int, int, bytes]]) -> None:
        """Each is a number, a revision and sealed templates."""
        self._send(
            lambda pipe: [
                pipe.set(_key(gallery, number), revision.to_bytes(8) + sealed, ex=EXPIRY_SECONDS)
                for number, revision, sealed in subjects
            ]
        )

    def erase(self, gallery: str, numbers: Sequence[int]) -> None:
        self._send(lambda pipe: [pipe.delete(_key(gallery, number)) for number in numbers], urgent=True)

    def erase_gallery(self, gallery: str) -> None:
        keys = self._redis.scan_iter(_key(gallery, "*"), count=1000)
        self._send(lambda pipe: [pipe.delete(key) for key in keys], urgent=True)

    def _send(self, queue: Callable[[Any], object], *, urgent: bool = False) -> list[Any]:
        if time.monotonic() < self._paused_until and not urgent:
            return []
        try:
            with self._redis.pipeline(transaction=False) as pipe:
                queue(pipe)
                replies: list[Any] = pipe.execute()
                return replies
        except redis.RedisError as error:
            CACHE_ERRORS.inc()
            log.warning("Redis failed, so SQL answers alone: %s", error)
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            return []


def _key(gallery: str, number: int | str) -> str:
    return f"biomux:{gallery}:{number}"
