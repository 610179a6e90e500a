"""The evidence gathered on one person."""

import secrets
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from biomux.engine.capture.observation import Observation
from biomux.engine.plugins.pipeline import same_capture
from biomux.engine.results import CaptureReport
from biomux.evidence.blinks import BLINK_FRAMES, has_blink
from biomux.sdk import EYE_ASPECT_RATIO, Box, Hint, Slot, Template

RECENCY_BONUS = 0.02
"""In quality, for each later place in the pool, so that the pool keeps turning over."""
REMEMBERED_CAPTURES = 64


class Moment(NamedTuple):
    """When something was captured: on `time.monotonic`, and as its sender put it."""

    time: float = 0.0
    offset_seconds: float | None = None


class TemplatePool:
    """The best templates of one trait and position, all from one person."""

    def __init__(self, slot: Slot, size: int) -> None:
        self.slot = slot
        self._size = size
        self.liveness_odds = 0.0
        self.liveness_checks = 0
        self.unjudged_captures = 0
        self.unjudged_reason: Hint | None = None
        self.blinked = False
        self.likenesses: deque[Template] = deque(maxlen=size)
        self._eye_ratios: deque[float] = deque(maxlen=BLINK_FRAMES)
        self._kept: list[Template] = []
        self._draft: list[Template] = []
        self._unjudged: list[Template] = []
        self._seen: deque[Template] = deque(maxlen=REMEMBERED_CAPTURES)

    @property
    def templates(self) -> list[Template]:
        """An unjudged capture stands in only while there is no other, so that the person can be followed."""
        return self._kept + self._draft or self._unjudged

    def has_seen(self, template: Template) -> bool:
        return any(same_capture(template, seen) for seen in self._seen)

    def add(self, template: Template, observation: Observation) -> bool:
        """False for a repeat of an earlier capture, or an unjudged one: neither is new evidence."""
        if observation.likeness:
            self.likenesses.append(observation.likeness)
        if EYE_ASPECT_RATIO in template.measures and not self.blinked:
            self._eye_ratios.append(template.measures[EYE_ASPECT_RATIO])
            self.blinked = has_blink(list(self._eye_ratios))
        if observation.unjudged:
            self.unjudged_captures += not any(same_capture(template, last) for last in self._unjudged)
            self.unjudged_reason, self._unjudged = observation.unjudged, [template]
            return False
        repeat = self.has_seen(template)
        if not repeat and observation.liveness_odds is not None:
            self.liveness_odds += observation.liveness_odds
            self.liveness_checks += 1
        if observation.draft:
            self._draft = [template]
        elif not repeat or self._draft:
            self._draft = []
            self._kept.append(template)
            if len(self._kept) > self._size:
                del self._kept[
                    min(range(len(self._kept)), key=lambda at: self._kept[at].quality + RECENCY_BONUS * at)
                ]
        if not repeat:
            self._seen.append(template)
        return not repeat


@dataclass(eq=False)
class Track:
    first_seen: float = 0.0
    last_seen: float = 0.0
    last_capture: Moment = field(default_factory=Moment)
    """The last that showed them, and was no repeat."""
    last_evidence: Moment = field(default_factory=Moment)
    """The last of those that gave a template."""
    pools: list[TemplatePool] = field(default_factory=list)
    reports: dict[Slot, CaptureReport] = field(default_factory=dict)
    box: Box | None = None
    began: float | None = None
    """When the first usable capture came."""
    last_confirmed: float = 0.0
    """When a template last showed that it is still this person."""
    has_new_evidence: bool = False
    decided: bool = False
    matched: tuple[str, str] | None = None
    """The gallery and the subject."""
    came_into_view: bool = False
    """Their face was seen whole."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    def pools_at(self, slot: Slot) -> list[TemplatePool]:
        return [pool for pool in self.pools if pool.slot == slot]

    @property
    def blinked(self) -> bool:
        return any(pool.blinked for pool in self.pools)
