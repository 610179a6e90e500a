"""Standard output and error, written so that a reader who stalls holds nothing else up."""

import atexit
import logging
import os
import queue
import threading
from contextlib import suppress
from typing import TextIO

from biomux_client.sensor.events import Event

MOST_WAITING = 1000
LAST_WORDS_SECONDS = 1.0

log = logging.getLogger(__name__)


class Output:
    """It writes to the descriptor itself, since Python would wait at its exit for a file object's lock."""

    def __init__(self, file: TextIO | None) -> None:
        """`file` is None if the agent was started with it closed."""
        self._descriptor = file.fileno() if file else os.open(os.devnull, os.O_WRONLY)
        self._waiting: queue.Queue[tuple[str, Event | None] | None] = queue.Queue(MOST_WAITING)
        self._writer = threading.Thread(target=self._run, daemon=True)
        self._writer.start()
        atexit.register(self.close)

    def tell(self, event: Event) -> None:
        self.write(f"{event.json}\n", event)

    def write(self, text: str, event: Event | None = None) -> None:
        try:
            self._waiting.put_nowait((text, event))
        except queue.Full:
            _drop(event, "too many wait")

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._writer.join(LAST_WORDS_SECONDS)

    def _run(self) -> None:
        for text, event in iter(self._waiting.get, None):
            if event and event.seconds_left <= 0:
                _drop(event, "it was late")
                continue
            data = text.encode(errors="backslashreplace")
            try:
                while data:
                    data = data[os.write(self._descriptor, data) :]
            except OSError as error:
                _drop(event, error.strerror)


def _drop(event: Event | None, cause: str | None) -> None:
    if event:
        log.warning("Event %s was not printed: %s.", event.fields["id"], cause)
