"""Keeps encrypted templates in Redis. SQL stays the truth, so a failure here costs only time.

Little of it, too. A cluster's client may try one silent node after another for half a minute, so each exchange runs
on a thread that the caller can leave. After a failure no caller waits for Redis, until a probe has got through.
"""

import logging
import struct
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from biomux.errors import Unavailable
from biomux.settings import Settings
from biomux.storage.redis.change_feed import CHANNEL
from biomux.storage.redis.connection import EXPIRY_SECONDS, RedisConnection
from biomux.telemetry.metrics import CACHE_ERRORS, CACHE_READS

TIMEOUT_SECONDS = 2.0
PAUSE_SECONDS = 2.0
"""Between two probes."""
_MOST_OWED = 10_000

log = logging.getLogger(__name__)


class TemplateCache:
    """A value is the `version` of the subject's row, then the sealed templates. Any other version is a miss."""

    def __init__(self, settings: Settings) -> None:
        self.link = RedisConnection(settings, TIMEOUT_SECONDS)
        self._away = False
        self._changing = threading.Lock()
        self._owed: deque[Callable[[Any], object]] = deque(maxlen=_MOST_OWED)
        """The erasures that Redis has missed."""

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
        self._erase(lambda pipe: [pipe.delete(_key(gallery, number)) for number in numbers])

    def erase_gallery(self, gallery: str) -> None:
        """Its caller waits for as long as the scan goes on, since a command may end right after it."""

        def queue(pipe: Any) -> None:
            with self.link.client() as client:
                for key in client.scan_iter(_key(gallery, "*"), count=1000):
                    pipe.delete(key)

        self._erase(queue, patience=None)

    def announce(self, gallery_name: str) -> None:
        """Tells the change feed. Any node of a cluster passes it on to all."""

        def publish() -> None:
            with self.link.client() as client:
                client.publish(CHANNEL, gallery_name)

        self._exchange(publish, TIMEOUT_SECONDS)

    def _send(self, queue: Callable[[Any], object]) -> list[Any]:
        return self._exchange(partial(self.link.send, queue), TIMEOUT_SECONDS) or []

    def _erase(self, queue: Callable[[Any], object], patience: float | None = TIMEOUT_SECONDS) -> None:
        if self._exchange(partial(self.link.send, queue), patience) is None:
            self._go_without(queue)

    def _exchange(self, work: Callable[[], Any], patience: float | None) -> Any:
        """None if Redis is away."""
        if self._away:
            return None
        try:
            return _in_background(work).result(patience)
        except (Unavailable, TimeoutError) as error:
            _note_failure(error)
            self._go_without()
            return None

    def _go_without(self, *owed: Callable[[Any], object]) -> None:
        with self._changing:
            self._owed += owed
            if not self._away:
                self._away = True
                _in_background(partial(_await_return, weakref.WeakMethod(self._probe)))

    def _probe(self) -> bool:
        """True once Redis answers, and has caught up on the erasures."""
        try:
            self.link.send(lambda pipe: pipe.exists(CHANNEL))
            while True:
                with self._changing:
                    if not self._owed:
                        self._away = False
                        return True
                self.link.send(self._owed[0])
                self._owed.popleft()
        except Exception as error:  # whatever it is, the probes must go on
            _note_failure(error)
            return False


def _await_return(probe: "weakref.WeakMethod[Callable[[], bool]]") -> None:
    """For as long as the cache is in use."""
    back = False
    while not back:
        time.sleep(PAUSE_SECONDS)
        back = (probe() or (lambda: True))()


def _note_failure(error: Exception) -> None:
    CACHE_ERRORS.inc()
    log.warning("The cache failed, so SQL answers alone. %s", str(error) or "Redis did not answer in time.")


def _in_background(work: Callable[[], Any]) -> "Future[Any]":
    """Not in a pool, whose threads would keep the process from ending."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="Redis cache", daemon=True).start()
    return future


def version(revision: int, enroll_time: float) -> bytes:
    """A restored database uses its revisions again, but not its times."""
    return struct.pack(">dq", enroll_time, revision)


def _key(gallery: str, number: int | str) -> str:
    return f"biomux:{gallery}:{number}"
