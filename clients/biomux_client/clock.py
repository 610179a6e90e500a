"""Tells when something was captured, from its sender's own timestamps. The server and the sources both use it."""

import math

MOST_DRIFT = 1e-3
"""How much slower than ours a sender's clock may run. A poor crystal is off by a tenth of this."""
SET_BACK_SECONDS = 2.0
"""A step back of this size is no jitter. If it holds for as long, it is no replay either: the clock was set."""


class SenderClock:
    """The capture that came quickest is taken to have come at once. Any other came late by the difference."""

    def __init__(self) -> None:
        self.times_set_back = 0
        self._least_lag = math.inf
        self._timestamp = self._arrival = 0.0
        self._running = False
        self._stepped_back_at: float | None = None

    def time_of(self, timestamp: float, arrival: float) -> float:
        """On the clock of `arrival`. Until the sender's clock has been seen to run, it says nothing."""
        lag = arrival - timestamp
        self._running |= timestamp != self._timestamp and self._least_lag < math.inf
        if timestamp < self._timestamp - SET_BACK_SECONDS:
            self._stepped_back_at = arrival
        if lag - self._least_lag < SET_BACK_SECONDS:
            self._stepped_back_at = None
        if self._stepped_back_at is not None and arrival - self._stepped_back_at >= SET_BACK_SECONDS:
            self._least_lag, self._stepped_back_at = lag, None
            self.times_set_back += 1
        drifted = self._least_lag + MOST_DRIFT * (arrival - self._arrival)
        self._least_lag = min(lag, drifted) if self._running else lag
        self._timestamp, self._arrival = timestamp, arrival
        return timestamp + self._least_lag
