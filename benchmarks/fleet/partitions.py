"""One replica is cut off from one back end. Recovery is timed from when packets pass again.

It all runs in a second process, as gRPC's threads can't be moved to another network namespace.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from benchmarks import samples
from benchmarks.fleet import network, rig
from benchmarks.fleet.network import Network
from benchmarks.fleet.rig import Fleet
from benchmarks.fleet.scene import CALLS_WHILE_DOWN, Figures, Length, Scene, play
from benchmarks.services import Service, wait_until

LEAST_SECONDS = 15
"""Longer than a replica waits for a silent PostgreSQL or Redis."""
DEADLINE_SECONDS = 12
"""Of a call, so that the callers don't all stay with the replica that is cut off."""


class Cut(NamedTuple):
    replica: int
    back_end: Callable[[Fleet], Sequence[Service]]
    fails_calls: bool = True


CUTS = {
    "partition_postgresql": Cut(0, lambda fleet: [fleet.postgres.running]),
    "partition_redis": Cut(0, lambda fleet: fleet.nodes),
    "partition_redis_cache": Cut(1, lambda fleet: fleet.nodes, fails_calls=False),
    "partition_triton": Cut(1, lambda fleet: [fleet.triton.running]),
}


def run(length: Length, names: Sequence[str]) -> dict[str, Figures]:
    if obstacle := network.obstacle():
        return {name: {"skipped": obstacle} for name in names}
    command = [*network.UNSHARE, sys.executable, "-m", __name__, json.dumps([length, names])]
    found: dict[str, Figures] = json.loads(subprocess.check_output(command, cwd=samples.ROOT))
    return found


def _run_inside(length: Sequence[int], names: Sequence[str]) -> dict[str, Figures]:
    with ExitStack() as stack:
        wires = Network(stack, replicas=2)
        fleet = stack.enter_context(rig.fleet(wires.homes))
        for client in fleet.clients:
            client.timeout = DEADLINE_SECONDS
        return play(fleet, Length(*length), {name: partial(_partition, wires, CUTS[name]) for name in names})


def _partition(wires: Network, cut: Cut, scene: Scene[Fleet]) -> Figures:
    fleet, tally, home = scene.site, scene.tally, wires.homes[cut.replica]
    ports, other = [each.port for each in cut.back_end(fleet)], fleet.clients[1 - cut.replica]

    def failures() -> float:
        if cut.fails_calls:
            return len(tally.reasons(fleet.clients[cut.replica].address))
        return fleet.metric("biomux_cache_errors_total")[cut.replica]

    scene.load.wait_for_service()
    before, errors = failures(), len(tally.errors)
    with wires.cut(home, ports):
        start = time.monotonic()
        scene.load.watcher.wait_for_service([other])
        served = time.monotonic() - start
        tally.require(network.is_blackholed(home, ports[0]), "packets are dropped")
        time.sleep(max(0, start + LEAST_SECONDS - time.monotonic()))
        least = CALLS_WHILE_DOWN if cut.fails_calls else 1
        wait_until(lambda: failures() >= before + least, "calls to meet the partition")
    tally.require(cut.fails_calls or len(tally.errors) == errors, "no call fails for want of the cache")
    end = time.monotonic()
    figures = scene.recover(end)
    scene.wait_for_streams()
    return figures | {
        "cut_seconds": end - start,
        "other_replica_served_after_seconds": served,
        "errors_on_other_replica": len(tally.reasons(other.address)),
    }


if __name__ == "__main__":
    print(json.dumps(_run_inside(*json.loads(sys.argv[1]))))
