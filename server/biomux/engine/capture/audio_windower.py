"""Cuts audio into windows as it arrives, so that a chunk costs the same however long the stream has run."""

from collections.abc import Mapping

import numpy as np

from biomux.errors import InvalidRequest
from biomux.sdk import Array, Audio

DRAFT_EVERY_SECONDS = 0.75


class AudioWindower:
    def __init__(self, rate: int, window_seconds: float) -> None:
        self._totals: dict[str, float] = {}
        """The measures in seconds, summed over the closed windows."""
        self._rate = rate
        self._window = round(window_seconds * rate)
        self._pieces: list[Array] = []
        self._length = self._unheard = 0

    def add(self, audio: Audio) -> list[Audio]:
        """The windows that this closes. Half a window is always held back, so that the last is never a scrap."""
        if audio.rate != self._rate:
            raise InvalidRequest("BAD_AUDIO", f"sample_rate changed from {self._rate} to {audio.rate}.")
        if len(audio.samples):
            self._pieces.append(audio.samples)
        self._length += len(audio.samples)
        self._unheard += len(audio.samples)
        closed = (self._length - self._window // 2) // self._window
        if closed < 1:
            return []
        *windows, rest = np.split(np.concatenate(self._pieces), np.arange(1, closed + 1) * self._window)
        self._pieces, self._length, self._unheard = [rest], len(rest), len(rest)
        return [Audio(window, self._rate) for window in windows]

    def add_up(self, measures: Mapping[str, float], *, draft: bool) -> dict[str, float]:
        """A window's measures, with those in seconds summed over all the audio so far."""
        so_far = {
            name: self._totals.get(name, 0) + measures[name] for name in measures if name.endswith("_seconds")
        }
        if not draft:
            self._totals |= so_far
        return {**measures, **self._totals, **so_far}

    def open_window(self, *, final: bool) -> Audio | None:
        """The audio after the closed windows, at the end or when enough of it is new."""
        if not self._length or (not final and self._unheard < DRAFT_EVERY_SECONDS * self._rate):
            return None
        self._unheard = 0
        return Audio(np.concatenate(self._pieces), self._rate)
