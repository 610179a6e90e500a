"""Passes over those of a live camera's frames that would add nothing, before they are decoded."""

import math

from biomux.sdk import Slot

DECIDING_PAUSE_SECONDS = 0.1
"""Frames closer together than this are near copies of one another."""
WATCHING_PAUSE_SECONDS = 0.25
"""While the scene is empty, or all in it have their decision."""


class Pace:
    def __init__(self) -> None:
        self._taken: dict[Slot, float] = {}
        self._offered: dict[Slot, float] = {}

    def takes(self, slot: Slot, now: float, *, deciding: bool) -> bool:
        """A clock that stands still says nothing about the frame rate, so then every frame is taken."""
        pause = DECIDING_PAUSE_SECONDS if deciding else WATCHING_PAUSE_SECONDS
        due = now - self._taken.get(slot, -math.inf) >= pause or now == self._offered[slot]
        self._offered[slot] = now
        if due:
            self._taken[slot] = now
        return due
