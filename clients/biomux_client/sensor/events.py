"""What the agent tells others."""

import json
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from biomux_client.plain_data import as_data
from biomux_client.v1.decisions_pb2 import Decision

DECISION, UP, DOWN = "decision", "source.up", "source.down"
STATUS_SECONDS = 60.0
"""How long it is worth trying to tell that a source went up or down."""


class Fault(NamedTuple):
    reason_code: str
    reason: str


@dataclass(frozen=True)
class Event:
    fields: dict[str, Any]
    deadline: float
    """On `time.monotonic`. After it, nothing more is sent."""

    @property
    def json(self) -> str:
        return json.dumps(self.fields)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


def decision_event(site: str, decision: Decision, captured: float, patience: float) -> Event:
    """It has every field of the decision, whichever the server has."""
    now, fields = time.monotonic(), as_data(decision)
    fields.pop("last_seen_offset_seconds", None)  # it means nothing on another machine
    head = {"type": DECISION, "site": site, "capture_time": _stamp(time.time() - (now - captured))}
    return Event(head | fields, now + patience)


def status_event(site: str, source: str, fault: Fault | None) -> Event:
    head = {"type": DOWN if fault else UP, "site": site, "id": uuid.uuid4().hex, "time": _stamp(time.time())}
    return Event(
        head | {"source": source} | (fault._asdict() if fault else {}), time.monotonic() + STATUS_SECONDS
    )


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
