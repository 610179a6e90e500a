"""Compare: an enrolment and a verification with no gallery behind them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from biomux.engine.agreement import accepted
from biomux.engine.enrolment import Enrolment
from biomux.engine.questions import Comparison
from biomux.engine.recognition import Recognition
from biomux.engine.requests import Capture, Query
from biomux.engine.results import Decision, EnrollOutcome, EnrollResult, Outcome
from biomux.engine.system import Sample, System
from biomux.engine.toolkit import Toolkit
from biomux.gallery.values import Entry, Gallery, Policy, Subject
from biomux.sdk import FeatureFuser


def plain_system(toolkit: Toolkit, joint: FeatureFuser | None = None) -> System:
    """The shipped curves, and no liveness check."""
    return System(toolkit, Gallery("", policy=Policy(skip_liveness=True)), joint)


def compare(
    system: System, query: Query, references: Iterable[Capture], probes: Iterable[Capture]
) -> Decision:
    entries: list[Entry] = []

    def hold(samples: Sequence[Sample]) -> EnrollResult:
        for sample in samples:
            entries.extend(sample._replace(templates=accepted(system, sample, [])).entries())
        return EnrollResult(EnrollOutcome.ENROLLED)

    enrolment = Enrolment(system, hold, streaming=False)
    for capture in references:
        enrolment.feed(capture)
    (held,) = enrolment.finish()
    if held.outcome is not EnrollOutcome.ENROLLED:
        return Decision(
            Outcome.UNUSABLE, held.reason_code, f"Reference: {held.reason}", captures=held.captures
        )
    recognition = Recognition(lambda: system, Comparison(query, Subject("", tuple(entries))))
    for capture in probes:
        recognition.feed(capture)
    (decision,) = recognition.finish()
    return replace(decision, captures=[*held.captures, *decision.captures])
