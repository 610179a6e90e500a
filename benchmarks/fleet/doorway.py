"""One long, live, continuous stream, before which a few visitors take turns. Every decision is checked."""

import itertools
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from benchmarks.fleet.callers import GALLERY, OUTAGES, Caller
from benchmarks.fleet.people import RATE
from benchmarks.fleet.tally import Rules, match
from benchmarks.services import wait_until
from biomux.engine.tracking.tracker import ABSENCE_SECONDS
from biomux_client import CallError, Client, Decision
from biomux_client.v1.captures_pb2 import Box, Capture

FRAME_SECONDS = 0.3
WINDOW_SECONDS = 0.5
MOST_FRAMES = 10_000
_SAME_BOX_PIXELS = 0.05


class Doorway:
    """`visitors` holds people who are never enrolled or deleted meanwhile. A decision's box tells whom it is about."""

    def __init__(self, client: Client, visitors: Caller, rules: Rules) -> None:
        self.frames = self.decisions = 0
        self._client, self._visitors, self._rules = client, visitors, rules
        self._boxes = [visitors.ask(client, person).box for person in range(len(visitors.people))]
        self._nobody = rules.nobody
        """As it was when the present visitor came."""
        self._over = threading.Event()

    @contextmanager
    def open(self) -> Iterator["Doorway"]:
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(self._watch)
            try:
                yield self
            finally:
                self._over.set()
            run.result()

    def wait_for_decision(self) -> None:
        before = self.decisions
        wait_until(lambda: self.decisions > before, "a stream's decision")

    def _watch(self) -> None:
        """Opens the stream again when it breaks, as a sensor would."""
        options: dict[str, Any] = {
            "continuous": True,
            "false_positive_rate": RATE,
            "window_seconds": WINDOW_SECONDS,
        }
        while not self._over.wait(FRAME_SECONDS) and self.frames < MOST_FRAMES:
            reason = "ENDED"
            try:
                for event in self._client.stream_identify(self._film(), gallery=GALLERY, **options):
                    if isinstance(event, Decision):
                        self._check(event)
            except CallError as error:
                reason = error.reason
                if error.code.name not in OUTAGES and reason not in self._rules.refusals:
                    self._rules.tally.wrong.append(f"{reason} for a stream")
            if not self._over.is_set():
                self._rules.tally.stream_breaks.append(reason)

    def _film(self) -> Iterator[Capture]:
        """Each visitor stays until a decision comes. The clock then skips the time in which they leave."""
        start = time.monotonic()
        for visit, person in enumerate(itertools.cycle(self._visitors.people)):
            decisions, self._nobody = self.decisions, self._rules.nobody
            while self.decisions == decisions:
                self.frames += 1
                offset = time.monotonic() - start + visit * 2 * ABSENCE_SECONDS
                yield Capture(trait="face", file=person.probe.file, offset_seconds=offset)
                if self._over.wait(FRAME_SECONDS) or self.frames >= MOST_FRAMES:
                    return

    def _check(self, decision: Decision) -> None:
        right = set[str]()
        for person, box in enumerate(self._boxes):
            if math.dist(_corners(box), _corners(decision.box)) < _SAME_BOX_PIXELS:
                held = self._visitors.enrolled.get(person)
                right |= {match(held.name)} if held else self._nobody | self._rules.nobody
        self._rules.tally.expect(decision, right)
        self._rules.tally.stream_decisions.append(self._client.address)
        self.decisions += 1


def _corners(box: Box) -> tuple[float, ...]:
    return box.x, box.y, box.x + box.width, box.y + box.height
