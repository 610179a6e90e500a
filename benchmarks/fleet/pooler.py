"""The fleet behind PgBouncer in transaction mode. It stays there, so this is the last fault."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg

from benchmarks import services
from benchmarks.fleet import kills
from benchmarks.fleet.rig import Fleet, Part, new_folder
from benchmarks.fleet.scene import Figures, Scene

_LEAST_CALLS = 60
"""A driver prepares a statement only once it has run it several times on one connection."""


def pgbouncer(scene: Scene[Fleet]) -> Figures:
    """No call may fail until it is killed."""
    fleet, port = scene.site, services.free_port()
    start = partial(services.pgbouncer_server, new_folder(fleet.stack), fleet.postgres.running, port)
    pooler = Part(fleet.stack, start)
    fleet.settings["database_url"] = f"postgres://biomux@127.0.0.1:{port}/{fleet.url.database}"
    with scene.load.paused(), ThreadPoolExecutor() as pool:
        list(pool.map(Part.restart, fleet.replicas))
        scene.load.wait_for_service()
    before = len(scene.tally.errors)
    scene.load.let_pass(max(_LEAST_CALLS, 3 * scene.calls))
    scene.tally.require(len(scene.tally.errors) == before, "no call fails behind the pooler")
    clients, sessions = _connections(port)
    scene.tally.require(clients > sessions, "the replicas' connections share sessions")
    figures = kills.database_outage(scene, pooler.running.kill, pooler.restart)
    return figures | {"connections": clients, "sessions": sessions}


def _connections(port: int) -> tuple[int, int]:
    """To the pooler, other than this one, and from it."""
    with psycopg.connect(
        host="127.0.0.1", port=port, user="biomux", dbname="pgbouncer", autocommit=True
    ) as admin:
        clients, servers = (admin.execute(f"SHOW {each}").fetchall() for each in ("CLIENTS", "SERVERS"))
    return len(clients) - 1, len(servers)
