"""One call or stream of Enroll."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from biomux.engine.capture.detection import Detections, Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.observation import NOTHING_SENT, Observation, reports
from biomux.engine.enrollment.consistency import disagreement
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import Capture
from biomux.engine.results import CaptureReport, EnrollOutcome, EnrollResult, Interim
from biomux.engine.tracking.tracker import DOMINANCE
from biomux.errors import Unusable
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Audio, Slot, Template

KEPT_WINDOWS = 3
KEPT_FRAMES = 1
"""Frames of one stream are too alike to add anything, and every template raises the subject's threshold."""


class Enrollment:
    """Gathers the templates, and hands them to `store` in `finish`. Nothing is stored before that."""

    done = False

    def __init__(
        self, pipeline: Pipeline, store: Callable[[Sequence[TemplateSet]], EnrollResult], *, streaming: bool
    ) -> None:
        self._pipeline = pipeline
        self._store = store
        self._streaming = streaming
        self._detector = Detector(pipeline)
        self._kept: dict[Slot, list[Template]] = {}
        self._reports: list[CaptureReport] = []
        self._latest: dict[Slot, CaptureReport] = {}
        self._refusal: Unusable | None = None

    def feed(self, capture: Capture) -> None:
        observations = observe(self._pipeline, _dominant(self._detector.detect(capture)))
        self._take(observations)
        if not self._streaming and not isinstance(capture.content, Audio) and not observations[-1].template:
            self._refusal = self._refusal or _refusal(observations[-1].report)

    def wait(self, seconds: float) -> None:
        """An enrollment has no window: it ends when the sender closes."""

    def look(self) -> list[Interim]:
        fresh, self._reports = (
            self._reports + [draft.report for draft in self._drafts(final=False)],
            [],
        )
        return [Interim(fresh)] if fresh else []

    def finish(self) -> list[EnrollResult]:
        for observation in self._drafts(final=True):
            self._take([observation])
        try:
            result = self._store(self._template_sets())
        except Unusable as refusal:
            result = EnrollResult(EnrollOutcome.UNUSABLE, refusal.reason, refusal.message)
        return [replace(result, captures=list(self._latest.values()) if self._streaming else self._reports)]

    def _drafts(self, *, final: bool) -> list[Observation]:
        return [
            each for found in self._detector.drafts(final=final) for each in observe(self._pipeline, found)
        ]

    def _take(self, observations: Sequence[Observation]) -> None:
        self._reports += reports(observations)
        for observation in observations:
            kept = self._kept.setdefault(observation.slot, [])
            if observation.template or not kept:
                self._latest[observation.slot] = observation.report
            if not observation.template:
                continue
            extractor = self._pipeline.extractor(observation.slot)
            most = KEPT_WINDOWS if extractor.medium is Audio else KEPT_FRAMES if self._streaming else None
            if (
                most and kept and self._pipeline.compares_alone(extractor)
            ):  # checked now, as it may not be among those kept
                agrees = self._pipeline.scores(extractor, observation.template, kept).max() >= AGREEMENT_SCORE
                self._refusal = self._refusal or (None if agrees else disagreement(extractor.trait))
            kept.append(observation.template)
            if most:
                kept[:] = sorted(kept, key=lambda template: -template.quality)[:most]

    def _template_sets(self) -> list[TemplateSet]:
        if self._refusal:
            raise self._refusal
        for slot in self._detector.slots:
            if not self._kept.get(slot) and slot in self._latest:
                raise _refusal(self._latest[slot])
        if not self._kept or self._detector.slots - self._kept.keys():
            raise Unusable(*NOTHING_SENT)
        return self._pipeline.template_sets(list(self._kept.items()))


def _dominant(detections: Detections) -> Detections:
    prominences = [person.region.prominence for person in detections.people if person.region]
    if prominences[1:] and prominences[0] < DOMINANCE * prominences[1]:
        refusal = Unusable("NO_DOMINANT_FACE", "Several people are in view. Enroll one at a time.")
        return Detections(detections.slot, refusal=refusal)
    return detections.most_prominent()


def _refusal(report: CaptureReport) -> Unusable:
    return Unusable(*report.hints[0])
