"""Turns detections into observations: extracts their templates, and runs the liveness checks."""

import math
from dataclasses import replace

from biomux.current_job import stop_if_abandoned
from biomux.engine.capture.detection import CUT_OFF, Detections, is_cut_off
from biomux.engine.capture.likeness import likeness_of
from biomux.engine.capture.observation import Observation
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import Streaming
from biomux.engine.results import CaptureReport
from biomux.errors import Unusable
from biomux.media.channels import sides
from biomux.sdk import Audio, Box, Hint, Image, Slot, Template
from biomux.telemetry.metrics import UNUSABLE_CAPTURES
from biomux.telemetry.stages import timed


def observe(
    pipeline: Pipeline,
    detections: Detections,
    *,
    check_liveness: bool = False,
    streaming: Streaming | None = None,
) -> list[Observation]:
    slot = detections.slot
    if detections.refusal:
        return [_refused(slot, detections.refusal)]
    if detections.record:
        if check_liveness and pipeline.liveness_checks(slot.trait):
            return [
                _refused(
                    slot, Unusable("LIVE_CAPTURE_NEEDED", "A stored record can't pass the liveness check.")
                )
            ]
        return [_usable(slot, detections.record)]
    if not detections.windower:
        return [_see(pipeline, slot, person, check_liveness, streaming) for person in detections.people]
    heard = []
    for window in detections.windows:
        turns = [_extract(pipeline, slot, turn, check_liveness) for turn in _turns(pipeline, slot, window)]
        turns = [turn for turn in turns if turn.template] or turns[:1]  # a call's other side may be silent
        measures = detections.windower.add_up(
            [turn.report.measures for turn in turns], draft=detections.draft
        )
        heard += [
            replace(turn, draft=detections.draft, report=replace(turn.report, measures=own))
            for turn, own in zip(turns, measures, strict=True)
        ]
    if detections.whole_recording:  # a pause in it is no fault
        return [observation for observation in heard if observation.template] or heard[-1:]
    return heard


def _see(
    pipeline: Pipeline, slot: Slot, person: Image, check_liveness: bool, streaming: Streaming | None
) -> Observation:
    # Half a face resembles nobody, not even its owner a moment later.
    if streaming and streaming.continuous and is_cut_off(person):
        return _refused(slot, Unusable(*CUT_OFF), person.box_as_sent)
    seen = _extract(pipeline, slot, person, check_liveness)
    return (
        replace(seen, likeness=likeness_of(pipeline, slot, person)) if streaming and seen.template else seen
    )


def _turns(pipeline: Pipeline, slot: Slot, window: Audio) -> list[Audio]:
    """Each speaker's part of a window, by channel and then by time."""
    stop_if_abandoned()
    with timed(f"find:{slot.trait}"), guarded(slot.trait):
        return [turn for side in sides(window) for turn in pipeline.extractor(slot).split(side) or [side]]


def _extract(pipeline: Pipeline, slot: Slot, capture: Image | Audio, check_liveness: bool) -> Observation:
    box = capture.box_as_sent if isinstance(capture, Image) else None
    try:
        with timed(f"extract:{slot.trait}"), guarded(slot.trait):
            template = pipeline.extract(slot, capture)
    except Unusable as refusal:
        return _refused(slot, refusal, box)
    try:
        odds = _liveness_odds(pipeline, slot.trait, capture) if check_liveness else None
    except Unusable as refusal:
        return replace(_refused(slot, refusal, box), template=template)
    return _usable(slot, template, box, odds)


def _liveness_odds(pipeline: Pipeline, trait: str, capture: Image | Audio) -> float | None:
    if not (checks := pipeline.liveness_checks(trait)):
        return None
    odds, refusals = [], []
    with timed(f"liveness:{trait}"), guarded(f"{trait} liveness"):
        for check in checks:
            try:
                odds.append(float(check.check(capture)))
            except Unusable as refusal:
                refusals.append(refusal)
        if not all(map(math.isfinite, odds)):
            raise ValueError("a liveness check must give a finite number")
    if refusals and all(each > 0 for each in odds):  # one check's doubt doesn't undo another's spoof
        raise refusals[0]
    return min(odds)


def _usable(slot: Slot, template: Template, box: Box | None = None, odds: float | None = None) -> Observation:
    hints = [Hint(*hint) for hint in template.hints]
    report = CaptureReport(*slot, True, template.quality, hints, box, template.measures)
    return Observation(slot, report, template, odds)


def _refused(slot: Slot, refusal: Unusable, box: Box | None = None) -> Observation:
    UNUSABLE_CAPTURES.labels(slot.trait, refusal.reason).inc()
    return Observation(
        slot, CaptureReport(*slot, False, hints=[Hint(refusal.reason, refusal.message)], box=box)
    )
