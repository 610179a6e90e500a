"""The call that the running code serves: its id, and where its time went."""

from collections import defaultdict
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class CallRecord:
    id: str
    key: str = ""
    """The name of its API key, once that is known."""
    stage_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))


CALL: ContextVar[CallRecord | None] = ContextVar("call", default=None)


def current_call() -> CallRecord:
    return CALL.get() or CallRecord("")
