"""Finds the people in a document and in a selfie, and tells when the selfie only shows the document again."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from biomux.current_job import stop_if_abandoned
from biomux.engine.capture.detection import Detections, Detector
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline, same_capture
from biomux.engine.requests import Capture
from biomux.errors import InvalidRequest, Unusable
from biomux.media.channels import sides
from biomux.media.picture_copies import Picture
from biomux.media.sound_copies import Sound
from biomux.sdk import Image, Slot, Template
from biomux.telemetry.stages import timed

LIKE_SIZE = 0.75
"""Of the largest face. A card's ghost portrait is smaller than this, and so is a portrait beside its holder."""
MOST_FACES = 4
SEVERAL_FACES = (
    "NO_DOMINANT_FACE",
    "Several faces are in view. Be alone, and hold any card beside your face.",
)
STORED_RECORD = ("LIVE_CAPTURE_NEEDED", "A stored record may be a copy of the reference. Send a picture.")


@dataclass(frozen=True)
class _Record:
    template: Template

    def is_copy_of(self, original: "_Record") -> bool:
        return same_capture(self.template, original.template)


_Specimen = Picture | Sound | _Record
_MOST_PAIRS = {Picture: 500, Sound: 25_000, _Record: 100_000}
"""Some seconds of work each."""


class _Screening(Detector):
    def detect(self, capture: Capture) -> Iterator[Detections]:
        return map(self._screened, super().detect(capture))

    def drafts(self, *, final: bool) -> list[Detections]:
        return [self._screened(each) for each in super().drafts(final=final)]

    def _screened(self, detections: Detections) -> Detections:
        raise NotImplementedError

    def _pictures(self, slot: Slot, person: Image) -> list[Picture]:
        """Empty for a person whom the extractor will refuse."""
        extractor = self._pipeline.extractor(slot)
        with suppress(Unusable), guarded(slot.trait):
            if (posed := extractor.posed(person)) is None:
                return [Picture.whole(person.grey, at_rest=extractor.may_rest)]
            return [Picture.in_pose(posed, at_rest=extractor.may_rest)]
        return []


class DocumentDetector(_Screening):
    """Passes over a ghost portrait, and keeps what it takes to know each capture again."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        self.originals: list[tuple[Slot, _Specimen]] = []

    def _screened(self, detections: Detections) -> Detections:
        slot, people = detections.slot, _largest_first(detections.people)
        pictures = [each for person in people for each in self._pictures(slot, person)]
        self.originals += [(slot, each) for each in (*pictures, *_sounds_and_records(detections))]
        return detections.only(_of_like_size(detections.people))


class SelfieDetector(_Screening):
    """Takes the one large face that is no copy, as a card in the hand may well be more central than its holder."""

    def __init__(self, pipeline: Pipeline, document: DocumentDetector) -> None:
        super().__init__(pipeline)
        self.copied_traits: set[str] = set()
        self._document = document
        self._pairs = Counter[type]()

    def _screened(self, detections: Detections) -> Detections:
        slot, people = detections.slot, _largest_first(_of_like_size(detections.people))
        holders = [person for person in people if not self._holds_copy(slot, self._pictures(slot, person))]
        if len(holders) > 1 and _size(holders[0]):  # either may be the portrait on some other card
            return Detections(slot, refusal=Unusable(*SEVERAL_FACES))
        if holders:
            return detections.only(holders[:1])
        if people or self._holds_copy(slot, _sounds_and_records(detections)):
            self.copied_traits.add(slot.trait)
        if (
            detections.record
        ):  # it may have been made from the reference's picture, and nothing would show that
            return Detections(slot, refusal=Unusable(*STORED_RECORD))
        return detections.only(people[:1])

    def _holds_copy(self, slot: Slot, specimens: Sequence[_Specimen]) -> bool:
        with timed(f"copies:{slot.trait}"):
            return any(
                self._is_copy(specimen, original)
                for specimen in specimens
                for (trait, position), original in self._document.originals
                if trait == slot.trait and (position == slot.position or not (position and slot.position))
                if type(original) is type(specimen)
            )

    def _is_copy(self, specimen: _Specimen, original: Any) -> bool:
        stop_if_abandoned()
        self._pairs[type(specimen)] += 1
        if self._pairs[type(specimen)] > _MOST_PAIRS[type(specimen)]:
            raise InvalidRequest(
                "TOO_MANY_PAIRS",
                "check_liveness compares each probe with each reference. Send fewer of them.",
            )
        return specimen.is_copy_of(original)


def _sounds_and_records(detections: Detections) -> Sequence[_Specimen]:
    if detections.record:
        return [_Record(detections.record)]
    return [Sound.of(side) for window in detections.windows for side in sides(window)]


def _size(person: Image) -> float:
    return math.sqrt(person.region.box.width * person.region.box.height) if person.region else 0


def _largest_first(people: Sequence[Image]) -> list[Image]:
    return sorted(people, key=_size, reverse=True)[:MOST_FACES]


def _of_like_size(people: Sequence[Image]) -> list[Image]:
    largest = max(map(_size, people), default=0)
    return [person for person in people if _size(person) >= LIKE_SIZE * largest]
