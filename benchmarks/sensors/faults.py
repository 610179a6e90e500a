"""Breaks each part of a site in turn, with visitors before every camera during and after each fault."""

import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

import psutil

from benchmarks.sensors import ledger
from benchmarks.sensors.cameras import State
from benchmarks.sensors.doorway import WALK_SECONDS
from benchmarks.sensors.rig import Rig
from benchmarks.services import wait_until

CAMERAS = {"h264": 25, "h265": 10, "mjpeg": 10, "snapshots": 10}
SIZE = 640, 360
STAY_SECONDS, GAP_SECONDS = 3.0, 3.0
LONGEST_STAY_SECONDS = 30.0
HELD_SECONDS = 10.0
SPAN_SECONDS = 120


class Drill:
    """In a `short` one, visitors stay until they are answered and faults until they are noticed, so that a busy
    machine changes its times and not its counts.
    """

    def __init__(self, stack: ExitStack, *, short: bool) -> None:
        quicker = {"window_seconds": 1, "frozen_seconds": 3} if short else {}
        cameras = dict.fromkeys(CAMERAS, 8) if short else CAMERAS
        self.rig, self._short = Rig(stack, cameras, SIZE, replicas=2, **quicker), short
        self._back: dict[str, float] = {}
        self._usage: list[tuple[float, float, int, int]] = []
        self._start = time.monotonic()

    def run(self, names: Sequence[str], seconds: float = 0) -> dict[str, Any]:
        """Each fault once, and then round after round until the seconds are over."""
        self._visit()
        for name in itertools.cycle(names):
            if len(self._back) == len(names) and time.monotonic() - self._start >= seconds:
                break
            FAULTS[name](self)
            self._back[name] = max(self._seconds_until_back(), self._back.get(name, 0))
            self._visit()
        memory = {"memory": self._memory()} if seconds else {}
        return ledger.figures(self.rig) | {"longest_seconds_until_back": self._back} | memory

    def _visit(self, *, healthy: bool = True) -> None:
        self._enter(healthy=healthy, answered=healthy and self._short)
        self._leave()
        time.sleep(WALK_SECONDS + (GAP_SECONDS if healthy else 0))
        agent = psutil.Process(self.rig.agent.process.pid)
        megabytes = agent.memory_info().rss / 1e6
        self._usage.append((time.monotonic() - self._start, megabytes, agent.num_threads(), agent.num_fds()))

    def _enter(self, *, healthy: bool, answered: bool) -> None:
        rig, start = self.rig, time.monotonic()
        visits = {
            kind: each.doorway.enter(next(rig.visitors), healthy=healthy)
            for kind, each in rig.cameras.items()
        }
        time.sleep(WALK_SECONDS if self._short else STAY_SECONDS)
        while answered and time.monotonic() - start < LONGEST_STAY_SECONDS:
            if all(ledger.events_of(rig, *each) for each in visits.items()):
                break
            time.sleep(0.1)

    def _leave(self) -> None:
        for camera in self.rig.cameras.values():
            camera.doorway.leave()

    def _set(self, state: State) -> None:
        for camera in self.rig.cameras.values():
            camera.state = state

    def _hold(self, cameras: Sequence[str]) -> None:
        wait_until(
            lambda: not any(map(self.rig.metric("source_up").get, cameras)), "the fault to be noticed", 0.2
        )
        time.sleep(0 if self._short else HELD_SECONDS)

    def _seconds_until_back(self) -> float:
        """Until every camera gives frames again, and MQTT says so."""
        start, before = time.monotonic(), self.rig.metric("frames_total")

        def back() -> bool:
            flowing = all(count > before[kind] for kind, count in self.rig.metric("frames_total").items())
            return flowing and all(self.rig.metric("source_up").values()) and self.rig.all_up()

        wait_until(back, "the sources to be back", 0.1)
        return time.monotonic() - start

    def _fail_before_a_face(self, state: State) -> None:
        """Whose owner is gone at once."""
        self._enter(healthy=False, answered=self._short)
        self._set(state)
        for camera in self.rig.cameras.values():
            camera.doorway.visits[-1].end = time.time()

    def fail_cameras(self, state: State) -> None:
        self._fail_before_a_face(state)
        self._hold(list(self.rig.cameras))
        self._set(State.WELL)

    def corrupt_cameras(self) -> None:
        self._set(State.CORRUPT)
        self._visit(healthy=False)
        for camera in self.rig.cameras.values():
            camera.doorway.visits[-1].damaged = True
        time.sleep(GAP_SECONDS)
        self._set(State.WELL)

    def kill_mediamtx(self) -> None:
        self.rig.mediamtx.kill()
        self._hold(["h264", "h265"])
        self.rig.mediamtx.start()

    def kill_one_replica(self) -> None:
        """It stays away, so the other must serve the next visitors."""
        if not self.rig.replicas[1].is_running:
            self.rig.replicas[1].start()
        self.rig.replicas[0].kill()
        time.sleep(WALK_SECONDS)  # until then, the agent's metrics may not know

    def kill_servers(self) -> None:
        self._kill_replicas()
        self._visit(healthy=False)
        self._hold(list(self.rig.cameras))
        self.rig.replicas[0].start()

    def kill_servers_before_frozen_cameras(self) -> None:
        """The new server has never seen the face in the frozen picture."""
        self._fail_before_a_face(State.FROZEN)
        self._kill_replicas()
        self.rig.replicas[0].start()
        time.sleep(GAP_SECONDS)
        self._hold(list(self.rig.cameras))
        self._set(State.WELL)

    def _kill_replicas(self) -> None:
        for replica in self.rig.replicas:
            if replica.is_running:
                replica.kill()

    def kill_broker(self) -> None:
        self.rig.broker.kill()
        self.rig.subscriber.latest.clear()
        self._visit(healthy=False)
        time.sleep(ledger.DELIVERY_SECONDS if self._short else HELD_SECONDS)
        self.rig.broker.start()

    def _memory(self) -> dict[str, Any]:
        """Medians of the third and fourth minute, and of the last two."""
        end = self._usage[-1][0]
        spans = {"early": (SPAN_SECONDS, 2 * SPAN_SECONDS), "late": (end - SPAN_SECONDS, end)}
        return {"minutes": end / 60, "most_megabytes": max(row[1] for row in self._usage)} | {
            f"{what}_{when}": median(row[column] for row in self._usage if first <= row[0] <= last)
            for column, what in enumerate(("megabytes", "threads", "open_files"), 1)
            for when, (first, last) in spans.items()
        }


FAULTS: dict[str, Callable[[Drill], None]] = {
    "cameras_killed": partial(Drill.fail_cameras, state=State.DEAD),
    "cameras_stalled": partial(Drill.fail_cameras, state=State.STALLED),
    "cameras_frozen": partial(Drill.fail_cameras, state=State.FROZEN),
    "cameras_corrupted": Drill.corrupt_cameras,
    "mediamtx_killed": Drill.kill_mediamtx,
    "one_replica_killed": Drill.kill_one_replica,
    "servers_killed": Drill.kill_servers,
    "servers_killed_while_cameras_frozen": Drill.kill_servers_before_frozen_cameras,
    "broker_killed": Drill.kill_broker,
}
