"""Fusion, streams and liveness, on people who were not used for fitting.

Parts: bssr1, virtual, strangers, genuine, liveness.
"""

from collections.abc import Callable
from typing import Any

from benchmarks.fusion import bssr1, liveness, streams, virtual_people

PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "bssr1": bssr1.measure,
    "virtual": virtual_people.measure,
    "strangers": streams.measure_strangers,
    "genuine": streams.measure_genuine,
    "liveness": liveness.measure,
}


def run(*parts: str) -> dict[str, Any]:
    return {name: value for part in parts or PARTS for name, value in PARTS[part]().items()}
