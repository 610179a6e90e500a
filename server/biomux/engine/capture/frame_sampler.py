"""Passes over those of a live camera's frames that would add nothing, before they are decoded."""

import math

from biomux.sdk import Slot


class FrameSampler:
    def __init__(self) -> None:
        self._taken: dict[Slot, float] = {}
        self._offered: dict[Slot, float] = {}

    def takes(self, slot: Slot, now: float, pause: float) -> bool:
        """A clock that stands still says nothing about the frame rate, so then every frame is taken."""
        due = now - self._taken.get(slot, -math.inf) >= pause or now == self._offered[slot]
        self._offered[slot] = now
        if due:
            self._taken[slot] = now
        return due
