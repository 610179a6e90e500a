"""Tells how old the captures of a live stream are, so that a stale one decides nothing."""

import time
from collections import defaultdict

from biomux.engine.requests import Capture
from biomux.errors import TimedOut
from biomux.sdk import Audio
from biomux_client.clock import SenderClock

STALE = ("STALE", "This was captured too long ago. Check the sensor and its connection.")
STALE_CAPTURE_SECONDS = 2.0
STALE_MATCH_SECONDS = 4.0
"""Longer than it takes to notice that someone has left."""
PATIENCE_SECONDS = 10.0


class Freshness:
    """A stream that owes one answer has a caller who waits for it, so only the sender's delay of frames counts."""

    def __init__(self, *, continuous: bool) -> None:
        self._continuous = continuous
        self._clocks: dict[str, SenderClock] = defaultdict(SenderClock)
        self._late_since: dict[str, float] = {}

    @property
    def times_set_back(self) -> int:
        return sum(clock.times_set_back for clock in self._clocks.values())

    def capture_time(self, capture: Capture) -> float | None:
        """On `time.monotonic`; None if the capture is stale."""
        now = time.monotonic()
        captured = arrival = now if capture.arrival is None else capture.arrival
        if capture.offset_seconds is not None and (
            self._continuous or not isinstance(capture.content, Audio)
        ):
            captured = self._clocks[capture.trait].time_of(capture.offset_seconds, arrival)
        if arrival - captured <= STALE_CAPTURE_SECONDS:
            self._late_since.pop(capture.trait, None)
        elif arrival - self._late_since.setdefault(capture.trait, arrival) > PATIENCE_SECONDS:
            raise TimedOut(  # or the sensor would be blind, and nobody would know
                "STREAM_LATE",
                f"By their offset_seconds, captures have been {arrival - captured:.0f} seconds late. "
                "Send fewer, or set every_frame for a recording.",
            )
        return (
            captured if (now if self._continuous else arrival) - captured <= STALE_CAPTURE_SECONDS else None
        )

    def is_too_old_to_match(self, capture_time: float) -> bool:
        return self._continuous and time.monotonic() - capture_time > STALE_MATCH_SECONDS
