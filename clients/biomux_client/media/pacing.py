"""Chooses what a continuous stream sends."""

import math
import time
from collections import deque

import numpy as np
from google.protobuf.message import Message

from biomux_client import captures
from biomux_client.media.pictures import Picture, Reading
from biomux_client.v1.captures_pb2 import Capture
from biomux_client.v1.decisions_pb2 import Interim, Pace

HEARTBEAT_SECONDS = 2.0
FIRST_PAUSE_SECONDS = 0.25
UNANSWERED_PAUSE_SECONDS = 0.5
"""A server that is still busy with one frame would skip the next, or may want no more."""
_ROUNDING_SECONDS = 1e-6
QUIETEST_SPEECH = 30
"""The root mean square of 16-bit samples: -60 dB."""
ABOVE_NOISE = 3
NOISE_CHUNKS = 50
SPEECH_PAUSE_SECONDS = 1.0


class Pacer:
    """For one continuous stream. Give it to the stream's sources, and let it `hear` every reply.

    Pictures go out at the pace that the server asks for, and only while the scene changes or the server follows
    someone. So does sound, while it stands out from the noise. Otherwise only a heartbeat does.
    """

    def __init__(self) -> None:
        self._pace = Pace(frame_pause_seconds=FIRST_PAUSE_SECONDS)
        self._sent_at = self._heard_at = self._last_picture = -math.inf
        self._answered = True
        self._began = time.monotonic()
        self._levels: deque[float] = deque(maxlen=NOISE_CHUNKS)

    def hear(self, event: Message) -> None:
        if isinstance(event, Interim) and event.HasField("pace"):
            self._pace, self._answered = event.pace, True

    def wanted(self, reading: Reading, changed_at: float) -> Capture | None:
        """`changed_at` is when the camera's scene last changed."""
        if isinstance(reading, Picture):
            capture = reading.encoded() if self._wants_picture(reading.time, changed_at) else None
        else:
            capture = reading if self._wants_sound(reading) else None
        if capture:
            self._sent_at = time.monotonic()
        return capture

    def heartbeat(self, trait: str) -> Capture | None:
        """If one is due. It keeps the stream open, and its answer shows that the server is there."""
        if (now := time.monotonic()) - self._sent_at < HEARTBEAT_SECONDS:
            return None
        self._sent_at = now
        return captures.file(trait, b"", offset_seconds=now)

    def _wants_picture(self, captured: float, changed_at: float) -> bool:
        pace, changed = self._pace, changed_at > max(self._last_picture, self._began)
        if not changed and not pace.HasField("still_pause_seconds"):
            return False
        pause = pace.frame_pause_seconds if changed else pace.still_pause_seconds
        if pause and not self._answered:
            pause = max(pause, UNANSWERED_PAUSE_SECONDS)
        if wanted := captured - self._last_picture >= pause + _ROUNDING_SECONDS:
            self._last_picture, self._answered = captured, False
        return wanted

    def _wants_sound(self, chunk: Capture) -> bool:
        self._levels.append(level := float(np.frombuffer(chunk.audio.data, "<i2").std()))
        if level > max(QUIETEST_SPEECH, ABOVE_NOISE * min(self._levels)):
            self._heard_at = chunk.offset_seconds
        following = self._pace.HasField("still_pause_seconds")
        return following or chunk.offset_seconds - self._heard_at < SPEECH_PAUSE_SECONDS
