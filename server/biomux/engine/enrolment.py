"""One call or stream of Enroll."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from biomux.engine.agreement import disagreement
from biomux.engine.observer import NOTHING_SENT, Observer, Sighting, reports
from biomux.engine.requests import Capture
from biomux.engine.results import CaptureReport, EnrollOutcome, EnrollResult, Interim
from biomux.engine.scene import DOMINANCE
from biomux.engine.system import Sample, System
from biomux.errors import Unusable
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Audio, Image, Slot, Template

KEPT_WINDOWS = 3
KEPT_FRAMES = 1
"""Frames of one stream are too alike to add anything, and every template raises the subject's threshold."""


class Enrolment:
    """Gathers the templates, and hands them to `store` in `finish`. Nothing is stored before that."""

    done = False

    def __init__(
        self, system: System, store: Callable[[Sequence[Sample]], EnrollResult], *, streaming: bool
    ) -> None:
        self._system = system
        self._store = store
        self._streaming = streaming
        self._observer = Observer(system, _dominant, liveness=False)
        self._kept: dict[Slot, list[Template]] = {}
        self._reports: list[CaptureReport] = []
        self._latest: dict[Slot, CaptureReport] = {}
        self._refusal: Unusable | None = None

    def feed(self, capture: Capture) -> None:
        sightings = self._observer.observe(capture)
        self._take(sightings)
        if not self._streaming and not isinstance(capture.content, Audio) and not sightings[-1].template:
            self._refusal = self._refusal or _refusal(sightings[-1].report)

    def wait(self, seconds: float) -> None:
        """An enrolment has no window: it ends when the sender closes."""

    def look(self) -> list[Interim]:
        fresh, self._reports = (
            self._reports + [draft.report for draft in self._observer.flush(final=False)],
            [],
        )
        return [Interim(fresh)] if fresh else []

    def finish(self) -> list[EnrollResult]:
        for sighting in self._observer.flush(final=True):
            self._take([sighting])
        try:
            result = self._store(self._samples())
        except Unusable as refusal:
            result = EnrollResult(EnrollOutcome.UNUSABLE, refusal.reason, refusal.message)
        return [replace(result, captures=list(self._latest.values()) if self._streaming else self._reports)]

    def _take(self, sightings: Sequence[Sighting]) -> None:
        self._reports += reports(sightings)
        for sighting in sightings:
            kept = self._kept.setdefault(sighting.slot, [])
            if sighting.template or not kept:
                self._latest[sighting.slot] = sighting.report
            if not sighting.template:
                continue
            extractor = self._system.extractor(sighting.slot)
            most = KEPT_WINDOWS if extractor.medium is Audio else KEPT_FRAMES if self._streaming else None
            if most and kept and extractor.curves:  # checked now, as it may not be among those kept
                agrees = self._system.scores(extractor, sighting.template, kept).max() >= AGREEMENT_SCORE
                self._refusal = self._refusal or (None if agrees else disagreement(extractor.trait))
            kept.append(sighting.template)
            if most:
                kept[:] = sorted(kept, key=lambda template: -template.quality)[:most]

    def _samples(self) -> list[Sample]:
        if self._refusal:
            raise self._refusal
        for slot in self._observer.slots:
            if not self._kept.get(slot) and slot in self._latest:
                raise _refusal(self._latest[slot])
        if not self._kept or self._observer.slots - self._kept.keys():
            raise Unusable(*NOTHING_SENT)
        return self._system.samples(list(self._kept.items()))


def _dominant(people: Sequence[Image]) -> Sequence[Image]:
    prominences = [person.region.prominence for person in people if person.region]
    if prominences[1:] and prominences[0] < DOMINANCE * prominences[1]:
        raise Unusable("NO_DOMINANT_FACE", "Several people are in view. Enrol one at a time.")
    return people[:1]


def _refusal(report: CaptureReport) -> Unusable:
    return Unusable(report.hints[0].reason_code, report.hints[0].reason)
