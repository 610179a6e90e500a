"""Faults survived: two replicas on PostgreSQL, a six-node Redis Cluster and Triton, and the embedded server.

Parts: outages, hogs, overload and memory, which is the default; short, the outages as CI runs them; or single
outages by name, such as restore or partition_redis.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from benchmarks.fleet import hogs, outages, pressure
from benchmarks.fleet.scene import Length

WHOLE, SHORT = Length(people=31, calls=50), Length(people=10, calls=15)
IN_CI = (
    *("replica", "redis_slot_moved", "redis_seed", "redis_data", "postgresql", "triton", "pgbouncer"),
    *("embedded_1", "embedded_restore_caught_up"),
)

PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "outages": partial(outages.run, WHOLE, outages.NAMES),
    "short": partial(outages.run, SHORT, IN_CI),
    "hogs": lambda: {"hogs": hogs.run()},
    "overload": lambda: {"overload": pressure.overload()},
    "memory": lambda: {"memory": pressure.memory()},
}


def run(*parts: str) -> dict[str, Any]:
    if unknown := set(parts) - {*PARTS, *outages.NAMES}:
        known = ", ".join([*PARTS, *outages.NAMES])
        raise click.UsageError(f"There is no part {unknown.pop()!r}. There are: {known}.")
    single = set(parts) - PARTS.keys()
    figures = outages.run(WHOLE, single) if single else {}
    for part in parts or ("outages", "hogs", "overload", "memory"):
        if part not in single:
            figures |= PARTS[part]()
    return figures
