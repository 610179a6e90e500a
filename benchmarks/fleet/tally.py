"""What the callers saw during one fault, and what they may accept meanwhile."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from biomux_client import Decision, Outcome

NOBODY, UNREADABLE = "NO_MATCH", "UNUSABLE TEMPLATE_UNREADABLE"


def match(name: str) -> str:
    return f"MATCH {name}"


def gist(reply: Decision | str) -> str:
    """A decision as the model states it. A string is an error's reason."""
    if isinstance(reply, str):
        return reply
    detail = reply.reason_code if reply.outcome == Outcome.OUTCOME_UNUSABLE else reply.subject
    return f"{Outcome.Name(reply.outcome).removeprefix('OUTCOME_')} {detail}".strip()


def _grounds(reply: Decision | str) -> str:
    """Tells a subject whom the index has lost from one whom the matcher has missed."""
    if isinstance(reply, str) or not reply.call_id:
        return ""
    best = " ".join(f"{each.subject}={each.score:.1f}" for each in reply.candidates[:2])
    return f" (call {reply.call_id}, needed {reply.threshold:.1f}, best {best or 'none'}) {reply.reason_code}".rstrip()


@dataclass
class Tally:
    """It has lists, as threads append to them safely."""

    answered: list[float] = field(default_factory=list)
    """The seconds that each call took."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """The replica's address and the reason."""
    writes: list[str] = field(default_factory=list)
    stream_decisions: list[str] = field(default_factory=list)
    stream_breaks: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    failed: list[str] = field(default_factory=list)
    """The other promises that were broken, and signs that the fault was never met."""

    @property
    def calls(self) -> int:
        return len(self.answered) + len(self.errors)

    def reasons(self, address: str | None = None) -> list[str]:
        return [reason for at, reason in self.errors if address in (None, at)]

    def expect(self, reply: Decision | str, allowed: set[str]) -> None:
        if gist(reply) not in allowed:
            self.wrong.append(f"{gist(reply)} for {' or '.join(sorted(allowed))}{_grounds(reply)}")

    def require(self, holds: object, claim: str) -> None:
        if not holds:
            self.failed.append(claim)

    def figures(self) -> dict[str, Any]:
        details = {"wrong": self.wrong[:20], "failed": self.failed}
        return {
            "lost_enrollments": len(self.lost),
            "wrong_answers": len(self.wrong),
            "failed_checks": len(self.failed),
            "answered": len(self.answered),
            "slowest_answer_seconds": max(self.answered, default=0.0),
            "errors": dict(Counter(self.reasons())),
            "writes": dict(Counter(self.writes)),
            "stream_decisions": len(self.stream_decisions),
            "stream_breaks": dict(Counter(self.stream_breaks)),
        } | {name: each for name, each in details.items() if each}


@dataclass
class Rules:
    """Shared by all callers. A fault changes them for as long as it lasts."""

    tally: Tally = field(default_factory=Tally)
    nobody: frozenset[str] = frozenset({NOBODY})
    """The right answers to a search for someone who is not enrolled."""
    refusals: frozenset[str] = frozenset()
    """Reasons that count as an outage, whatever their status."""
