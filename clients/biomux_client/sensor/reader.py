"""Reads one camera or microphone for ever, on a thread of its own."""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial

from biomux_client.errors import SourceError
from biomux_client.media.devices import camera_readings, microphone_readings
from biomux_client.media.network import OPEN_SECONDS, network_readings
from biomux_client.media.pictures import Picture, Reading
from biomux_client.media.scene import Scene
from biomux_client.sensor.backoff import STEADY_SECONDS, pause_seconds
from biomux_client.sensor.events import Fault
from biomux_client.sensor.site import Source

SILENCE_SECONDS = 5.0
THAW_SECONDS = 30.0
"""A frozen camera is watched for this long, then connected anew."""
FROZEN = Fault("SOURCE_FROZEN", "The picture has frozen.")
SILENT = Fault("SOURCE_LOST", "Nothing usable comes from it.")


class Reader:
    def __init__(
        self, connect: Callable[[], Generator[Reading]], frozen_seconds: float | None = None
    ) -> None:
        """`frozen_seconds` is None for a microphone."""
        self.scene = Scene()
        self.last_read = -math.inf
        """When its own medium last came: a camera's sound doesn't count."""
        self._connect = connect
        self._frozen_seconds = frozen_seconds
        self._fault: Fault | None = None
        self._started = time.monotonic()

    @property
    def fault(self) -> Fault | None:
        """It is asked from outside, since a driver may hang the thread."""
        since = self.last_read if self.last_read > -math.inf else self._started + OPEN_SECONDS
        return self._fault or (SILENT if time.monotonic() - since > SILENCE_SECONDS else None)

    def start(self, take: Callable[[Reading, float], None]) -> None:
        """`take` gets each reading, and when the scene last changed."""
        threading.Thread(target=self._run, args=(take,), daemon=True).start()

    def _run(self, take: Callable[[Reading, float], None]) -> None:
        failures = 0
        while True:
            connected = time.monotonic()
            try:
                self._read(take)
            except SourceError as error:
                self._fault = Fault("SOURCE_LOST", error.message)
            except Exception as error:  # a library's text may hold the address, so only its kind is told
                self._fault = Fault("SOURCE_LOST", f"Reading it failed with {type(error).__name__}.")
            failures = 0 if self.last_read - connected > STEADY_SECONDS else failures + 1
            time.sleep(pause_seconds(failures))

    def _read(self, take: Callable[[Reading, float], None]) -> None:
        connected = time.monotonic()
        self.scene.reconnected()
        with closing(self._connect()) as readings:
            for reading in readings:
                replayed = isinstance(reading, Picture) and not self.scene.look_at(reading)
                if isinstance(reading, Picture) or self._frozen_seconds is None:
                    self.last_read = time.monotonic()
                    frozen = self.scene.repeated_seconds > (self._frozen_seconds or math.inf)
                    self._fault = FROZEN if frozen else None
                if self._fault is FROZEN:
                    if min(self.scene.repeated_seconds, time.monotonic() - connected) > THAW_SECONDS:
                        return
                elif not replayed:
                    take(reading, self.scene.changed_at)


def readers_of(source: Source) -> list[Reader]:
    """The camera first."""
    readers = []
    if source.url:
        connect = partial(network_readings, source.url, source.trait, "voice" if source.audio else None)
        readers.append(Reader(connect, source.frozen_seconds))
    if source.camera is not None:
        readers.append(Reader(partial(camera_readings, source.camera, source.trait), source.frozen_seconds))
    if source.microphone is not False:
        device = None if source.microphone is True else source.microphone
        readers.append(Reader(partial(microphone_readings, device, "voice")))
    return readers
