"""Takes the captures of one call through decoding, extraction and the liveness checks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from biomux.engine.plugins import guarded
from biomux.engine.requests import Capture
from biomux.engine.results import CaptureReport, Reason
from biomux.engine.system import System, checked
from biomux.engine.tape import Tape
from biomux.errors import InvalidRequest, Unusable
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.sdk import Audio, Box, Extractor, Image, Slot, Template
from biomux.telemetry.metrics import UNUSABLE_CAPTURES, timed

MAX_SLOTS = 32
NOTHING_SENT = ("NO_CAPTURE", "Nothing was captured.")

Choose = Callable[[Sequence[Image]], Sequence[Image]]
"""Picks, from the people in a picture, those whose templates are wanted."""


@dataclass(frozen=True)
class Sighting:
    """One person in one picture or window of audio."""

    slot: Slot
    report: CaptureReport
    template: Template | None = None
    live_odds: float | None = None
    draft: bool = False
    """Of audio that is still growing: the next draft takes this one's place."""

    @property
    def box(self) -> Box | None:
        return self.report.box


class Observer:
    def __init__(self, system: System, choose: Choose, *, liveness: bool) -> None:
        self._system = system
        self._choose = choose
        self.liveness = liveness
        self._tapes: dict[Slot, Tape] = {}
        self.slots: set[Slot] = set()

    def observe(self, capture: Capture) -> list[Sighting]:
        slot, content = capture.slot, capture.content
        extractor = self._system.extractor(slot)
        self.slots.add(slot)
        if len(self.slots) > MAX_SLOTS:
            raise InvalidRequest(
                "TOO_MANY_POSITIONS", f"A call takes at most {MAX_SLOTS} traits and positions."
            )
        if not isinstance(content, bytes | extractor.medium):
            kinds = "audio" if extractor.medium is Audio else "frames"
            raise InvalidRequest("WRONG_MEDIUM", f"The trait {slot.trait} takes {kinds} or files.")
        try:
            if isinstance(content, Audio):
                tape = self._tapes.setdefault(slot, Tape(content.rate, extractor.window_seconds))
                return [self._hear(slot, tape, window) for window in tape.add(content)]
            if isinstance(content, Image):
                return self._see(slot, extractor, replace(content, dpi=capture.dpi or content.dpi))
            return self._read(slot, extractor, content, capture.dpi)
        except Unusable as refusal:
            return [_refused(slot, refusal)]

    def flush(self, *, final: bool) -> list[Sighting]:
        """Drafts of the audio that no window has closed on yet."""
        windows = [(slot, tape, tape.open_window(final=final)) for slot, tape in self._tapes.items()]
        return [self._hear(slot, tape, window, draft=True) for slot, tape, window in windows if window]

    def forget_audio(self) -> None:
        self._tapes.clear()

    def _read(self, slot: Slot, extractor: Extractor[Any], file: bytes, dpi: float | None) -> list[Sighting]:
        with guarded(slot.trait):
            if record := extractor.read_record(file):
                if self.liveness and self._system.toolkit.liveness_checks(slot.trait):
                    raise Unusable("LIVE_CAPTURE_NEEDED", "A stored record can't pass the liveness check.")
                return [_usable(slot, checked(record))]
        with timed("decode"):
            decoded = decode_audio(file) if extractor.medium is Audio else decode_image(file, dpi)
        if isinstance(decoded, Image):
            return self._see(slot, extractor, decoded)
        tape = Tape(decoded.rate, extractor.window_seconds)
        windows = [*tape.add(decoded), tape.open_window(final=True) or decoded]
        heard = [self._hear(slot, tape, window) for window in windows]
        return [sighting for sighting in heard if sighting.template] or heard[-1:]

    def _see(self, slot: Slot, extractor: Extractor[Any], image: Image) -> list[Sighting]:
        with timed(f"find:{slot.trait}"), guarded(slot.trait):
            people = extractor.split(image)
            if not people:
                raise Unusable("NOT_FOUND", f"No {slot.trait} was found.")
        return [
            self._extract(slot, person, person.region.box if person.region else None)
            for person in self._choose(people)
        ]

    def _hear(self, slot: Slot, tape: Tape, window: Audio, *, draft: bool = False) -> Sighting:
        sighting = self._extract(slot, window, None)
        measures = sighting.report.measures
        so_far = {
            name: tape.totals.get(name, 0) + measures[name] for name in measures if name.endswith("_seconds")
        }
        if not draft:
            tape.totals |= so_far
        return replace(
            sighting,
            draft=draft,
            report=replace(sighting.report, measures={**measures, **tape.totals, **so_far}),
        )

    def _extract(self, slot: Slot, capture: Image | Audio, box: Box | None) -> Sighting:
        try:
            with timed(f"extract:{slot.trait}"), guarded(slot.trait):
                template = checked(self._system.extractor(slot).extract(capture))
            return _usable(slot, template, box, self._live_odds(slot.trait, capture))
        except Unusable as refusal:
            return _refused(slot, refusal, box)

    def _live_odds(self, trait: str, capture: Image | Audio) -> float | None:
        checks = self._system.toolkit.liveness_checks(trait) if self.liveness else []
        if not checks:
            return None
        with timed(f"liveness:{trait}"), guarded(f"{trait} liveness"):
            odds = [float(check.check(capture)) for check in checks]
            if not all(map(math.isfinite, odds)):
                raise ValueError("a liveness check must give a finite number")
        return min(odds)


def reports(sightings: Sequence[Sighting]) -> list[CaptureReport]:
    """Of one capture: one for each face, and one for all the windows of a recording."""
    return [sighting.report for sighting in sightings if sighting.box or sighting is sightings[-1]]


def _usable(
    slot: Slot, template: Template, box: Box | None = None, live_odds: float | None = None
) -> Sighting:
    hints = [Reason(*hint) for hint in template.hints]
    return Sighting(
        slot, CaptureReport(*slot, True, template.quality, hints, box, template.measures), template, live_odds
    )


def _refused(slot: Slot, refusal: Unusable, box: Box | None = None) -> Sighting:
    UNUSABLE_CAPTURES.labels(slot.trait, refusal.reason).inc()
    return Sighting(
        slot, CaptureReport(*slot, False, hints=[Reason(refusal.reason, refusal.message)], box=box)
    )
