"""Cuts audio into windows as it arrives, so that a chunk costs the same however long the stream has run."""

from collections.abc import Mapping, Sequence

import numpy as np

from biomux.errors import InvalidRequest
from biomux.media.channels import channels_of, mixed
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
        channels = channels_of(audio)
        if self._pieces and len(channels) != len(self._pieces[0]):
            raise InvalidRequest("BAD_AUDIO", "channels and channel must be the same in every chunk.")
        if len(audio.samples):
            self._pieces.append(channels)
        self._length += len(audio.samples)
        self._unheard += len(audio.samples)
        closed = (self._length - self._window // 2) // self._window
        if closed < 1:
            return []
        *windows, rest = np.hsplit(self._joined(), np.arange(1, closed + 1) * self._window)
        self._pieces, self._length, self._unheard = [rest.copy()], rest.shape[1], rest.shape[1]
        return [mixed(window, self._rate) for window in windows]

    def add_up(self, turns: Sequence[Mapping[str, float]], *, draft: bool) -> list[dict[str, float]]:
        """The measures of a window's turns, with those in seconds summed over all the audio so far."""
        totals = dict(self._totals) if draft else self._totals
        for measures in turns:
            totals |= {
                name: totals.get(name, 0) + measures[name] for name in measures if name.endswith("_seconds")
            }
        return [{**measures, **totals} for measures in turns]

    def open_window(self, *, final: bool) -> Audio | None:
        """The audio after the closed windows, at the end or when enough of it is new."""
        if not self._length or (not final and self._unheard < DRAFT_EVERY_SECONDS * self._rate):
            return None
        self._unheard = 0
        return mixed(self._joined(), self._rate)

    def _joined(self) -> Array:
        """A whole file is one piece, and too large to copy."""
        return np.hstack(self._pieces) if self._pieces[1:] else self._pieces[0]
