"""Assess: what each capture is worth by itself, with no gallery."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from biomux.current_job import stop_if_abandoned
from biomux.engine.capture.detection import Detections, Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.observation import NOTHING_SENT, Observation
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import Capture
from biomux.engine.results import Assessment, CaptureReport, Liveness
from biomux.engine.tracking.tracker import MAX_TRACKS
from biomux.sdk import Hint, Image


def assess(pipeline: Pipeline, captures: Iterable[Capture]) -> list[Assessment]:
    return [
        each for capture in captures for each in list(_in_capture(pipeline, capture)) or [_empty(capture)]
    ]


def _in_capture(pipeline: Pipeline, capture: Capture) -> Iterator[Assessment]:
    stop_if_abandoned()
    detector, heard = Detector(pipeline), list[Observation]()
    for detections in detector.detect(capture):
        if detections.windower:
            heard += observe(pipeline, detections, check_liveness=True)
        elif detections.people:
            yield from (_of_person(pipeline, detections, each) for each in detections.people[:MAX_TRACKS])
        else:
            yield _summed_up(observe(pipeline, detections))
    for detections in detector.drafts(final=True):
        heard += observe(pipeline, detections, check_liveness=True)
    if heard:
        yield _summed_up([each for each in heard if each.template] or heard)
    yield from map(Assessment, detector.take_left_out())


def _of_person(pipeline: Pipeline, detections: Detections, person: Image) -> Assessment:
    (seen,) = observe(pipeline, detections.only([person]), check_liveness=True)
    assessment = _summed_up([seen])
    with guarded(seen.slot.trait):
        if not (found := seen.template and pipeline.extractor(seen.slot).assess(person, seen.template)):
            return assessment
        report = assessment.capture
        hints = [*(Hint(*hint) for hint in found.hints), *report.hints]
        return replace(
            assessment, capture=replace(report, hints=hints, measures={**report.measures, **found.measures})
        )


def _summed_up(observations: Sequence[Observation]) -> Assessment:
    """Of one picture, or of a recording's windows. The last window has the measures of them all."""
    last = observations[-1]
    if not (template := last.template):
        return Assessment(last.report)
    doubts = list(dict.fromkeys(each.unjudged for each in observations if each.unjudged))
    hints = [*(Hint(*hint) for hint in template.hints), *doubts]
    report = CaptureReport(
        *last.slot, True, template.quality, hints, last.box, last.report.measures or template.measures
    )
    odds = [each.liveness_odds for each in observations if each.liveness_odds is not None]
    if odds and sum(odds) <= 0:
        return Assessment(report, Liveness.SPOOF)
    return Assessment(report, Liveness.LIVE if odds and not doubts else Liveness.NOT_CHECKED)


def _empty(capture: Capture) -> Assessment:
    return Assessment(CaptureReport(capture.trait, capture.position, False, hints=[Hint(*NOTHING_SENT)]))
