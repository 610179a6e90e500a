"""The sensor agent against real MediaMTX and Mosquitto, while cameras, servers and the broker fail.

Parts: pace and memory, which is the default; memory repeats every fault for 20 minutes. Also faults, each once;
short, as CI runs it; or single faults by name, such as cameras_frozen.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import click

from benchmarks.sensors import pace
from benchmarks.sensors.faults import FAULTS, Drill

MEMORY_SECONDS = 20 * 60
IN_CI = (
    "cameras_killed",
    "cameras_corrupted",
    "one_replica_killed",
    "servers_killed_while_cameras_frozen",
    "broker_killed",
)


def _drill(names: Sequence[str], seconds: float = 0, *, short: bool = False) -> dict[str, Any]:
    with ExitStack() as stack:
        return Drill(stack, short=short).run(names, seconds)


PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "pace": pace.run,
    "memory": partial(_drill, list(FAULTS), MEMORY_SECONDS),
    "faults": partial(_drill, list(FAULTS)),
    "short": partial(_drill, IN_CI, short=True),
    **{name: partial(_drill, [name]) for name in FAULTS},
}


def run(*parts: str) -> dict[str, Any]:
    if unknown := set(parts) - PARTS.keys():
        raise click.UsageError(f"There is no part {unknown.pop()!r}. There are: {', '.join(PARTS)}.")
    return {part: PARTS[part]() for part in parts or ("pace", "memory")}
