"""Decodes the captures of one call, and finds the people or windows of audio in each."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from biomux.current_job import need_memory
from biomux.engine.capture.audio_windower import AudioWindower
from biomux.engine.capture.views import views_of
from biomux.engine.plugins.isolation import checked, guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import Capture
from biomux.engine.results import CaptureReport
from biomux.errors import InvalidRequest, Unusable
from biomux.media.audio import decode_audio
from biomux.media.channels import chosen
from biomux.media.images import decode_image
from biomux.media.records.contents import MOST_VIEWS
from biomux.media.reduction import reduced
from biomux.sdk import Audio, Extractor, Image, Slot, Template
from biomux.telemetry.stages import timed

MAX_SLOTS = 32
WORKING_BYTES_PER_PIXEL = 24
CUT_OFF = ("CUT_OFF", "Move to the middle of the picture.")
EDGE_MARGIN = 0.2
"""In widths of a face. With a landmark nearer to the picture's edge, some of the face is missing."""


@dataclass(frozen=True)
class Detections:
    """What one capture holds, before any template is extracted: people, windows, a record or a refusal."""

    slot: Slot
    people: Sequence[Image] = ()
    """The most prominent first."""
    windows: Sequence[Audio] = ()
    windower: AudioWindower | None = None
    draft: bool = False
    """The window is still growing: the next draft takes its place."""
    whole_recording: bool = False
    record: Template | None = None
    refusal: Unusable | None = None

    def only(self, people: Sequence[Image]) -> "Detections":
        return replace(self, people=people)

    def most_prominent(self) -> "Detections":
        return self.only(self.people[:1])


def is_cut_off(person: Image) -> bool:
    if not person.region or not len(landmarks := person.region.landmarks):
        return False
    margin = min(landmarks.min(), (person.pixels.shape[1::-1] - landmarks).min())
    return bool(margin < EDGE_MARGIN * person.region.box.width)


class Detector:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._windowers: dict[Slot, AudioWindower] = {}
        self.slots: set[Slot] = set()
        self._left_out: deque[CaptureReport] = deque(maxlen=MOST_VIEWS)

    def detect(self, capture: Capture) -> Iterator[Detections]:
        """One for most captures; one for each view of a record, and for each finger of a slap."""
        try:
            views, skipped = views_of(self._pipeline, capture)
        except Unusable as refusal:
            yield _refused(Slot(capture.trait), refusal)
            return
        self._left_out += skipped
        for view in views:
            slot = self._pipeline.slot(view.trait, view.position)
            try:
                found = self._in_view(slot, view)
            except Unusable as refusal:
                found = [_refused(slot, refusal)]
            self.slots |= {each.slot for each in found}
            if len(self.slots) > MAX_SLOTS:
                raise InvalidRequest(
                    "TOO_MANY_POSITIONS", f"A call takes at most {MAX_SLOTS} traits and positions."
                )
            yield from found

    def drafts(self, *, final: bool) -> list[Detections]:
        """The audio that no window has closed on yet."""
        return [
            Detections(slot, windows=[window], windower=windower, draft=True)
            for slot, windower in self._windowers.items()
            if (window := windower.open_window(final=final))
        ]

    def forget_audio(self) -> None:
        self._windowers.clear()

    def take_left_out(self) -> list[CaptureReport]:
        """The parts of records that could not be used, since this was last asked."""
        taken = list(self._left_out)
        self._left_out.clear()
        return taken

    def _in_view(self, slot: Slot, view: Capture) -> list[Detections]:
        extractor, content = self._pipeline.extractor(slot), view.content
        if not isinstance(content, bytes | extractor.medium):
            kinds = "audio" if extractor.medium is Audio else "frames"
            raise InvalidRequest("WRONG_MEDIUM", f"The trait {slot.trait} takes {kinds} or files.")
        if isinstance(content, Audio):
            windower = self._windowers.setdefault(slot, AudioWindower(content.rate, extractor.window_seconds))
            return [Detections(slot, windows=windower.add(chosen(content, view.channel)), windower=windower)]
        if isinstance(content, Image):
            frame = replace(content, dpi=view.dpi or content.dpi)
            return _in_parts(slot, extractor, reduced(frame, extractor.max_pixels), view)
        return _in_file(slot, extractor, content, view)


def _refused(slot: Slot, refusal: Unusable) -> Detections:
    """With a copy, as the traceback would keep the whole capture in memory until the next collection."""
    return Detections(slot, refusal=Unusable(refusal.reason, refusal.message))


def _in_file(slot: Slot, extractor: Extractor[Any], file: bytes, capture: Capture) -> list[Detections]:
    with guarded(slot.trait):
        if record := extractor.read_record(file):
            return [Detections(slot, record=checked(record))]
    with timed("decode"):
        heard = extractor.medium is Audio
        decoded = decode_audio(file) if heard else decode_image(file, capture.dpi, extractor.max_pixels)
    if isinstance(decoded, Image):
        return _in_parts(slot, extractor, decoded, capture)
    decoded = chosen(decoded, capture.channel)
    windower = AudioWindower(decoded.rate, extractor.window_seconds)
    windows = [*windower.add(decoded), windower.open_window(final=True) or decoded]
    return [Detections(slot, windows=windows, windower=windower, whole_recording=True)]


def _in_parts(slot: Slot, extractor: Extractor[Any], image: Image, capture: Capture) -> list[Detections]:
    need_memory(WORKING_BYTES_PER_PIXEL * image.pixels.shape[0] * image.pixels.shape[1])
    with guarded(slot.trait):
        parts = extractor.separate(image, slot.position, capture.missing) or {slot.position: image}
    return [_in_picture(Slot(slot.trait, position), extractor, part) for position, part in parts.items()]


def _in_picture(slot: Slot, extractor: Extractor[Any], image: Image) -> Detections:
    with timed(f"find:{slot.trait}"), guarded(slot.trait):
        if not (people := extractor.split(image)):
            raise Unusable("NOT_FOUND", f"No {slot.trait} was found.")
    if image.reduction != 1:  # a plugin may have built its own pictures
        people = [replace(person, reduction=image.reduction) for person in people]
    return Detections(slot, people)
