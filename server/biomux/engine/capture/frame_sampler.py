"""Passes over those of a live camera's frames that would add nothing, before they are decoded."""

import math
from collections.abc import Sequence

from biomux.sdk import Slot

ARRIVAL_SECONDS = 1.0
ARRIVAL_PAUSE_SECONDS = 0.1
"""While a newcomer awaits a decision. Frames closer together than this are near copies."""
USUAL_PAUSE_SECONDS = 0.25


class FrameSampler:
    def __init__(self) -> None:
        self._taken: dict[Slot, float] = {}
        self._offered: dict[Slot, float] = {}

    def takes(self, slot: Slot, now: float, arrivals: Sequence[float]) -> bool:
        """`arrivals` are the times at which those who await a decision came.

        A clock that stands still says nothing about the frame rate, so then every frame is taken.
        """
        arriving = any(now - arrival < ARRIVAL_SECONDS for arrival in arrivals)
        pause = ARRIVAL_PAUSE_SECONDS if arriving else USUAL_PAUSE_SECONDS
        due = now - self._taken.get(slot, -math.inf) >= pause or now == self._offered[slot]
        self._offered[slot] = now
        if due:
            self._taken[slot] = now
        return due
