"""A site under the checked load, on which one fault after another is played."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from benchmarks.fleet.callers import Load
from benchmarks.fleet.doorway import Doorway
from benchmarks.fleet.people import well_matched
from benchmarks.fleet.rig import Site
from benchmarks.fleet.tally import Tally
from benchmarks.services import wait_until

S = TypeVar("S", bound=Site, covariant=True)
P = TypeVar("P", bound=Site)
Figures = dict[str, Any]

CALLERS = 3
VISITORS = 3
CALLS_WHILE_DOWN = 4
"""So that the outage is met, however fast the part starts."""


class Length(NamedTuple):
    people: int
    calls: int
    """Before each fault, and after its recovery."""


class Scene(Generic[S]):
    def __init__(self, site: S, length: Length) -> None:
        people = well_matched(site.clients[0], length.people + VISITORS)
        self.site, self.calls = site, length.calls
        self.load = Load(site.clients, people[VISITORS:], CALLERS)
        self.visitors = self.load.add_caller(people[:VISITORS])
        self.doorways = [Doorway(client, self.visitors, self.load.rules) for client in site.clients]

    @property
    def tally(self) -> Tally:
        return self.load.tally

    def let_pass(self) -> None:
        self.load.let_pass(self.calls)

    def meet(self, reason: str) -> None:
        """Until calls have failed for this reason."""
        wait_until(lambda: self.tally.reasons().count(reason) >= CALLS_WHILE_DOWN, f"calls to meet {reason}")

    def recover(self, since: float) -> Figures:
        """`since` is by `time.monotonic`."""
        self.load.wait_for_service()
        return {"recovery_seconds": time.monotonic() - since}

    def sure_subject(self) -> str:
        """The id of the watcher's person, whom the load leaves alone."""
        if not self.load.watcher.enrolled:
            self.load.watcher.toggle(0)
        return self.load.watcher.enrolled[0].name

    def wait_for_streams(self) -> None:
        for doorway in self.doorways:
            doorway.wait_for_decision()

    @contextmanager
    def streams_unbroken(self) -> Iterator[None]:
        """The streams that decide before the block must still be open, and decide, after it."""
        self.wait_for_streams()
        before = len(self.tally.stream_breaks)
        yield
        self.wait_for_streams()
        self.tally.require(len(self.tally.stream_breaks) == before, "the streams stay open")


def play(site: P, length: Length, faults: Mapping[str, Callable[[Scene[P]], Figures]]) -> dict[str, Figures]:
    scene, found = Scene(site, length), {}
    with ExitStack() as streams:
        for doorway in scene.doorways:
            streams.enter_context(doorway.open())
        for name, fault in faults.items():
            start = time.monotonic()
            with scene.load.running() as tally:
                scene.let_pass()
                own = fault(scene)
                scene.let_pass()
            found[name] = own | tally.figures() | {"machine_load": os.getloadavg()[0]}
            print(f"{name}, {time.monotonic() - start:.0f} s: {json.dumps(found[name])}", file=sys.stderr)
    return found
