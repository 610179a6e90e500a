"""Faults survived: two replicas on PostgreSQL, a six-node Redis Cluster and Triton, and the embedded server.

Parts: outages, overload and memory, which is the default; or short, the outages as CI runs them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from benchmarks.fleet import pressure
from benchmarks.fleet.outages import Length, embedded_faults, fleet_faults


def _outages(length: Length) -> dict[str, Any]:
    faults = fleet_faults(length) | embedded_faults(length)
    totals = {
        name: sum(each[name] for each in faults.values()) for name in ("lost_enrollments", "wrong_answers")
    }
    return totals | {"faults": faults}


PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "outages": partial(_outages, Length(people=31, calls=100, kills=3)),
    "short": partial(_outages, Length(people=10, calls=15, kills=1)),
    "overload": lambda: {"overload": pressure.overload()},
    "memory": lambda: {"memory": pressure.memory()},
}


def run(*parts: str) -> dict[str, Any]:
    if unknown := set(parts) - PARTS.keys():
        raise click.UsageError(f"There is no part {unknown.pop()!r}. There are: {', '.join(PARTS)}.")
    return {
        name: value
        for part in parts or ("outages", "overload", "memory")
        for name, value in PARTS[part]().items()
    }
