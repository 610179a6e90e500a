"""What a camera sees at any moment: a grainy wall, before which a photograph walks in, sways and walks out."""

import math
import time
from dataclasses import dataclass

import cv2
import numpy as np

from biomux.sdk import Array

WALK_SECONDS = 1.0
GRAIN = 3.0


@dataclass(frozen=True, eq=False)
class Person:
    subject: str
    """Empty for a stranger."""
    photograph: Array


@dataclass(eq=False)
class Visit:
    """Its times are on `time.time`."""

    person: Person
    start: float
    end: float = math.inf
    healthy: bool = True
    damaged: bool = False


class Doorway:
    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        self.visits: list[Visit] = []
        self._random = random = np.random.default_rng(0)
        blotches = [random.normal(0, spread, (rows, 2 * rows, 3)) for rows, spread in ((5, 35), (90, 8))]
        wall = 120 + sum(cv2.resize(each, self.size, interpolation=cv2.INTER_CUBIC) for each in blotches)
        self._wall = np.clip(wall, 0, 255).astype(np.uint8)
        self._grain = random.normal(0, GRAIN, 2 * self._wall.size).round().astype(np.int8)

    def enter(self, person: Person, *, healthy: bool = True) -> Visit:
        self.visits.append(visit := Visit(person, time.time(), healthy=healthy))
        return visit

    def leave(self) -> None:
        self.visits[-1].end = min(self.visits[-1].end, time.time() + WALK_SECONDS)

    def picture(self, now: float) -> Array:
        """In BGR. No two have the same grain."""
        pixels = self._wall
        for visit in self.visits[-1:]:
            if visit.start <= now < visit.end:
                pixels = self.posed(visit.person, now - visit.start, visit.end - now)
        grain = self._grain[self._random.integers(pixels.size) :][: pixels.size].reshape(pixels.shape)
        return cv2.add(pixels, grain, dtype=cv2.CV_8U)

    def posed(self, person: Person, since_start: float, until_end: float) -> Array:
        (width, height), (rows, columns) = self.size, person.photograph.shape[:2]
        scale = 0.55 * height / rows
        walked = min(since_start / WALK_SECONDS, 1) - min(until_end / WALK_SECONDS, 1)
        across = width / 2 + walked * (width + columns * scale) / 2
        move: Array = cv2.getRotationMatrix2D((columns / 2, rows / 2), 5 * np.sin(3 * since_start), scale)
        move[:, 2] += (across - columns / 2, (height - rows) / 2 + height / 60 * np.sin(9 * since_start))
        return cv2.warpAffine(
            person.photograph, move, self.size, self._wall.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
