"""Compare: an enrollment and a verification with no gallery behind them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from biomux.engine.enrollment.consistency import accepted
from biomux.engine.enrollment.enrollment import Enrollment
from biomux.engine.matching.deciders import Verification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.recognition import Recognition
from biomux.engine.requests import Capture, Query
from biomux.engine.results import Decision, EnrollOutcome, EnrollResult, Outcome
from biomux.storage.values import Entry, Subject


def compare(
    pipeline: Pipeline, query: Query, references: Iterable[Capture], probes: Iterable[Capture]
) -> Decision:
    entries: list[Entry] = []

    def hold(template_sets: Sequence[TemplateSet]) -> EnrollResult:
        for template_set in template_sets:
            entries.extend(template_set._replace(templates=accepted(pipeline, template_set, [])).entries())
        return EnrollResult(EnrollOutcome.ENROLLED)

    enrollment = Enrollment(pipeline, hold, streaming=False)
    for capture in references:
        enrollment.feed(capture)
    (held,) = enrollment.finish()
    if held.outcome is not EnrollOutcome.ENROLLED:
        return Decision(
            Outcome.UNUSABLE, held.reason_code, f"Reference: {held.reason}", captures=held.captures
        )
    recognition = Recognition(lambda: pipeline, Verification(query, Subject("", tuple(entries))))
    for capture in probes:
        recognition.feed(capture)
    (decision,) = recognition.finish()
    return replace(
        decision, captures=[*held.captures, *decision.captures], left_out=[*held.left_out, *decision.left_out]
    )
