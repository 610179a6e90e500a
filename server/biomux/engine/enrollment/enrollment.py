"""One call or stream of Enroll."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from biomux.engine.capture.detection import Detections, Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.observation import NOTHING_SENT, Observation, reports
from biomux.engine.enrollment.consistency import disagreement
from biomux.engine.enrollment.recording import Recording
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, named
from biomux.engine.requests import Capture
from biomux.engine.results import CaptureReport, EnrollOutcome, EnrollResult, Interim
from biomux.engine.tracking.tracker import DOMINANCE
from biomux.errors import Unusable
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Audio, Slot, Template

KEPT_AUDIO_TEMPLATES = 3
KEPT_FRAMES = 1
"""Frames of one stream are too alike to add anything, and every template raises the subject's threshold."""


class Enrollment:
    """Gathers the templates, and hands them to `store` in `finish`. Nothing is stored before that."""

    done = False

    def __init__(
        self,
        pipeline: Pipeline,
        store: Callable[[Sequence[TemplateSet]], EnrollResult],
        *,
        streaming: bool,
        skip_unusable: bool = False,
    ) -> None:
        self._pipeline = pipeline
        self._store = store
        self._streaming = streaming
        self._skip_unusable = skip_unusable
        self._detector = Detector(pipeline)
        self._kept: dict[Slot, list[Template]] = {}
        self._recordings: dict[Slot, Recording] = {}
        """Those that may still go on."""
        self._reports: list[CaptureReport] = []
        self._latest: dict[Slot, CaptureReport] = {}
        self._refusal: Unusable | None = None

    def feed(self, capture: Capture) -> None:
        for detections in self._detector.detect(capture):
            self._take(observations := observe(self._pipeline, _dominant(detections)))
            if isinstance(capture.content, Audio):
                continue
            self._end_recording(detections.slot)
            if not (self._streaming or self._skip_unusable or observations[-1].template):
                self._refusal = self._refusal or _refusal(observations[-1].report)

    def wait(self, seconds: float) -> None:
        """An enrollment has no window: it ends when the sender closes."""

    def look(self) -> list[Interim]:
        drafts = [observe(self._pipeline, found)[-1].report for found in self._detector.drafts(final=False)]
        fresh, self._reports = self._reports + drafts, []
        return [Interim(fresh)] if fresh else []

    def finish(self) -> list[EnrollResult]:
        for found in self._detector.drafts(final=True):
            self._take(observe(self._pipeline, found))
        for slot in list(self._recordings):
            self._end_recording(slot)
        try:
            result = self._store(self._template_sets())
        except Unusable as refusal:
            result = EnrollResult(EnrollOutcome.UNUSABLE, refusal.reason, refusal.message)
        captures = list(self._latest.values()) if self._streaming else self._reports
        skipped = [report for report in captures if self._skip_unusable and not report.usable]
        return [replace(result, captures=captures, left_out=[*skipped, *self._detector.take_left_out()])]

    def _take(self, observations: Sequence[Observation]) -> None:
        self._reports += reports(observations)
        for observation in observations:
            slot, template = observation.slot, observation.template
            kept = self._kept.setdefault(slot, [])
            if template or not (kept or slot in self._recordings):
                self._latest[slot] = observation.report
            if not template:
                continue
            if (extractor := self._pipeline.extractor(slot)).medium is Audio:
                self._recordings.setdefault(slot, Recording(self._pipeline, extractor)).add(template)
            else:
                self._keep(slot, template, KEPT_FRAMES if self._streaming else None)

    def _end_recording(self, slot: Slot) -> None:
        if not (recording := self._recordings.pop(slot, None)):
            return
        try:
            for template in recording.templates():
                self._keep(slot, template, KEPT_AUDIO_TEMPLATES)
        except Unusable as refusal:
            self._refusal = self._refusal or refusal

    def _keep(self, slot: Slot, template: Template, most: int | None) -> None:
        extractor, kept = self._pipeline.extractor(slot), self._kept[slot]
        # Checked now, as it may not be among those kept.
        if most and kept and self._pipeline.compares_alone(extractor):
            agrees = self._pipeline.scores(extractor, template, kept).max() >= AGREEMENT_SCORE
            self._refusal = self._refusal or (None if agrees else disagreement(extractor))
        kept.append(template)
        if most:
            kept[:] = sorted(kept, key=lambda each: -each.quality)[:most]

    def _template_sets(self) -> list[TemplateSet]:
        if self._refusal:
            raise self._refusal
        runs = [(slot, kept) for slot, kept in self._kept.items() if kept]
        if not (runs and self._skip_unusable):
            for slot, kept in self._kept.items():
                if not kept:
                    raise _refusal(self._latest[slot])
            if not runs or self._detector.slots - self._kept.keys():
                raise Unusable(*NOTHING_SENT)
        return self._pipeline.template_sets(runs)


def _dominant(detections: Detections) -> Detections:
    prominences = [person.region.prominence for person in detections.people if person.region]
    if prominences[1:] and prominences[0] < DOMINANCE * prominences[1]:
        refusal = Unusable("NO_DOMINANT_FACE", "Several people are in view. Enroll one at a time.")
        return Detections(detections.slot, refusal=refusal)
    return detections.most_prominent()


def _refusal(report: CaptureReport) -> Unusable:
    reason, advice = report.hints[0]
    return Unusable(
        reason,
        f"{named([Slot(report.trait, report.position)]).capitalize()}: {advice}"
        if report.position
        else advice,
    )
