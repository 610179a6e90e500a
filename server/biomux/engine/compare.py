"""Compare: an enrollment and a verification with no gallery behind them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from biomux.engine.capture.documents import DocumentDetector, SelfieDetector
from biomux.engine.enrollment.consistency import accepted
from biomux.engine.enrollment.enrollment import Enrollment
from biomux.engine.matching.deciders import Verification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.recognition import Recognition
from biomux.engine.requests import Capture, Query
from biomux.engine.results import Decision, EnrollOutcome, EnrollResult, Liveness, Outcome, TraitLiveness
from biomux.storage.values import Entry, Subject

COPY_OF_REFERENCE = ("COPY_OF_REFERENCE", "This is a copy of the document or reference. Make a new capture.")


class _DocumentEnrollment(Enrollment):
    def __init__(self, pipeline: Pipeline, store: Callable[[Sequence[TemplateSet]], EnrollResult]) -> None:
        super().__init__(pipeline, store, streaming=False)
        self._detector = self.document = DocumentDetector(pipeline)


def compare(
    pipeline: Pipeline,
    query: Query,
    references: Iterable[Capture],
    probes: Iterable[Capture],
    *,
    check_liveness: bool = False,
) -> Decision:
    entries: list[Entry] = []

    def hold(template_sets: Sequence[TemplateSet]) -> EnrollResult:
        for template_set in template_sets:
            entries.extend(template_set._replace(templates=accepted(pipeline, template_set, [])).entries())
        return EnrollResult(EnrollOutcome.ENROLLED)

    selfie, enrollment = None, Enrollment(pipeline, hold, streaming=False)
    if check_liveness:
        policy = replace(pipeline.gallery.policy, skip_liveness=False)
        pipeline = pipeline.for_gallery(replace(pipeline.gallery, policy=policy))
        enrollment = _DocumentEnrollment(pipeline, hold)
        selfie = SelfieDetector(pipeline, enrollment.document)
    for capture in references:
        enrollment.feed(capture)
    (held,) = enrollment.finish()
    if held.outcome is not EnrollOutcome.ENROLLED:
        return Decision(
            Outcome.UNUSABLE, held.reason_code, f"Reference: {held.reason}", captures=held.captures
        )
    recognition = Recognition(
        lambda: pipeline, Verification(query, Subject("", tuple(entries))), detector=selfie
    )
    for capture in probes:
        recognition.feed(capture)
    (decision,) = recognition.finish()
    if selfie and selfie.copied_traits:
        decision = _as_copy(decision, selfie.copied_traits)
    return replace(
        decision, captures=[*held.captures, *decision.captures], left_out=[*held.left_out, *decision.left_out]
    )


def _as_copy(decision: Decision, copied_traits: set[str]) -> Decision:
    """Like any spoof, it overrides the other captures and has no score."""
    results = {each.trait: each.liveness for each in decision.trait_liveness}
    results |= dict.fromkeys(copied_traits, Liveness.SPOOF)
    return Decision(
        Outcome.SPOOF,
        *COPY_OF_REFERENCE,
        liveness=Liveness.SPOOF,
        trait_liveness=[TraitLiveness(trait, results[trait]) for trait in sorted(results)],
        captures=decision.captures,
        left_out=decision.left_out,
        box=decision.box,
        track=decision.track,
    )
