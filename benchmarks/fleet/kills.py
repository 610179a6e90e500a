"""Kills one part. Recovery is timed from the kill; what was killed is started again once calls have missed it."""

import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

from benchmarks.fleet.doorway import FRAME_SECONDS, WINDOW_SECONDS
from benchmarks.fleet.rig import Fleet, Site
from benchmarks.fleet.scene import Figures, Scene
from benchmarks.services import wait_until
from biomux.serving.subprocess_server import RunningServer

_FRAMES_WHILE_DOWN = 3 + round(WINDOW_SECONDS / FRAME_SECONDS)
"""Enough for a visitor to be owed a decision."""


def replica(scene: Scene[Fleet]) -> Figures:
    part = scene.site.replicas[1]
    return outage(scene, part.running.process.kill, "UNAVAILABLE", part.restart)


def postgresql(scene: Scene[Fleet]) -> Figures:
    part = scene.site.postgres
    return database_outage(scene, part.running.kill, part.restart)


def triton(scene: Scene[Fleet]) -> Figures:
    part = scene.site.triton
    return outage(scene, part.running.kill, "TRITON_UNAVAILABLE", part.restart)


def in_mid_write(scene: Scene[Site]) -> Figures:
    part = scene.site.replicas[0]
    return outage(scene, lambda: _kill_in_mid_write(part.running), "UNAVAILABLE", part.restart)


def database_outage(scene: Scene[Site], kill: Callable[[], None], restart: Callable[[], None]) -> Figures:
    """The streams must meet it, and outlive it."""

    def restart_later() -> None:
        goals = {doorway: doorway.frames + _FRAMES_WHILE_DOWN for doorway in scene.doorways}
        wait_until(lambda: all(each.frames >= goal for each, goal in goals.items()), "the streams to go on")
        restart()

    with scene.streams_unbroken():
        return outage(scene, kill, "DATABASE_UNAVAILABLE", restart_later)


def outage(scene: Scene[Site], kill: Callable[[], None], reason: str, restart: Callable[[], None]) -> Figures:
    kill()
    start = time.monotonic()
    scene.meet(reason)
    restart()
    down = time.monotonic() - start
    return scene.recover(start) | {"of_which_down_seconds": down}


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
