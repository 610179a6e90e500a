"""Kills each part in turn under load. Recovery is timed from the kill; what was killed is started again at once."""

import signal
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import samples
from benchmarks.fleet import rig
from benchmarks.fleet.callers import Load
from benchmarks.services import wait_until
from biomux.serving.subprocess_server import RunningServer

CALLERS = 3
CALLS_WHILE_DOWN = 4
"""So that the outage is met, however fast the part starts."""


class Length(NamedTuple):
    people: int
    calls: int
    """Before each fault, and after its recovery."""
    kills: int
    """Of the embedded server."""


def fleet_faults(length: Length) -> dict[str, Any]:
    with rig.fleet() as fleet:
        load = Load(fleet.clients, rig.faces(length.people), CALLERS)
        survive, postgres, triton = partial(_survive, load, length), fleet.postgres, fleet.triton
        replica = fleet.replicas[1]

        def flush() -> None:
            for node in fleet.primaries():
                rig.redis_client(node).flushall()

        def kill_a_primary() -> None:
            """The one that redis_url names is spared, as a later start of a replica needs it."""
            max(set(fleet.primaries()) - {fleet.nodes[0]}, key=lambda n: rig.redis_client(n).dbsize()).kill()

        return {
            "replica": survive(lambda: replica.running.process.kill(), replica.restart),
            "redis_primary": survive(kill_a_primary),
            "redis_data": survive(flush),
            "postgresql": survive(lambda: postgres.running.kill(), postgres.restart),
            "triton": survive(lambda: triton.running.kill(), triton.restart),
        }


def embedded_faults(length: Length) -> dict[str, Any]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = rig.server_part(stack, folder, models_dir=samples.MODELS)
        load = Load([stack.enter_context(server.running.client())], rig.faces(length.people), CALLERS)
        return {
            f"embedded_{kill + 1}": _survive(
                load, length, lambda: _kill_in_mid_write(server.running), server.restart
            )
            for kill in range(length.kills)
        }


def _survive(
    load: Load, length: Length, kill: Callable[[], None], restart: Callable[[], None] | None = None
) -> dict[str, Any]:
    with load.running() as tally:
        load.let_pass(length.calls)
        kill()
        start = time.perf_counter()
        if restart:
            wait_until(lambda: len(tally.errors) >= CALLS_WHILE_DOWN, "calls to meet the outage")
            restart()
        restarted = time.perf_counter()
        load.wait_for_service()
        end = time.perf_counter()
        load.let_pass(length.calls)
    return {"recovery_seconds": end - start, "of_which_down_seconds": restarted - start, **tally.figures()}


def _kill_in_mid_write(server: RunningServer) -> None:
    """Freezes the server again and again, until it is caught holding SQLite's write lock."""
    with closing(sqlite3.connect(server.data_dir / "biomux.db", timeout=0, isolation_level=None)) as database:

        def is_writing() -> bool:
            try:
                database.execute("BEGIN IMMEDIATE").execute("ROLLBACK")
            except sqlite3.OperationalError:
                return True
            return False

        def caught() -> bool:
            for _ in range(1000):
                time.sleep(0.001)
                if is_writing():
                    server.process.send_signal(signal.SIGSTOP)
                    time.sleep(0.05)
                    if is_writing():
                        return True
                    server.process.send_signal(signal.SIGCONT)
            return False

        wait_until(caught, "a write")
        server.process.kill()
        server.process.wait()
