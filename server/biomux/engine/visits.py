"""The evidence gathered on one person."""

from collections import deque
from dataclasses import dataclass, field

from biomux.engine.observer import Sighting
from biomux.engine.results import CaptureReport, Liveness
from biomux.engine.system import same_capture
from biomux.evidence.blinks import BLINK_FRAMES, has_blink
from biomux.sdk import EYE_ASPECT_RATIO, Box, Slot, Template

POOL_SIZE = 5
RECENCY_BONUS = 0.02
"""In quality, for each later place in the pool, so that the pool keeps turning over."""
REMEMBERED_CAPTURES = 64
SURE_ODDS = 2.0
"""The liveness log odds, summed over frames, that an early match needs."""
SPOOF_FRAMES = 10


class Pool:
    """The best templates of one trait and position, all from one person."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.live_odds = 0.0
        self.live_checks = 0
        self.blinked = False
        self._eye_ratios: deque[float] = deque(maxlen=BLINK_FRAMES)
        self._kept: list[Template] = []
        self._draft: list[Template] = []
        self._seen: deque[Template] = deque(maxlen=REMEMBERED_CAPTURES)

    @property
    def templates(self) -> list[Template]:
        return self._kept + self._draft

    def add(self, template: Template, sighting: Sighting) -> bool:
        """False for a repeat of an earlier capture, which is no new evidence."""
        if EYE_ASPECT_RATIO in template.measures and not self.blinked:
            self._eye_ratios.append(template.measures[EYE_ASPECT_RATIO])
            self.blinked = has_blink(list(self._eye_ratios))
        repeat = any(same_capture(template, seen) for seen in self._seen)
        if not repeat and sighting.live_odds is not None:
            self.live_odds += sighting.live_odds
            self.live_checks += 1
        if sighting.draft:
            self._draft = [template]
        elif not repeat or self._draft:
            self._draft = []
            self._kept.append(template)
            if len(self._kept) > POOL_SIZE:
                del self._kept[
                    min(range(len(self._kept)), key=lambda at: self._kept[at].quality + RECENCY_BONUS * at)
                ]
        if not repeat:
            self._seen.append(template)
        return not repeat


@dataclass(eq=False)
class Visit:
    last_seen: float
    pools: list[Pool] = field(default_factory=list)
    reports: dict[Slot, CaptureReport] = field(default_factory=dict)
    box: Box | None = None
    began: float | None = None
    """When the first usable capture came."""
    last_confirmed: float = 0.0
    """When a template last showed that it is still this person."""
    has_news: bool = False
    looks: int = 0
    decided: bool = False

    def pools_at(self, slot: Slot) -> list[Pool]:
        return [pool for pool in self.pools if pool.slot == slot]

    @property
    def blinked(self) -> bool:
        return any(pool.blinked for pool in self.pools)

    @property
    def liveness(self) -> Liveness:
        odds = [pool.live_odds for pool in self.pools if pool.live_checks]
        if not odds:
            return Liveness.NOT_CHECKED
        return Liveness.LIVE if min(odds) > 0 else Liveness.SPOOF

    @property
    def surely_live(self) -> bool:
        """Stricter than the last look, or a print would get a new chance with every frame."""
        return all(pool.live_odds >= SURE_ODDS for pool in self.pools if pool.live_checks)

    @property
    def surely_spoofed(self) -> bool:
        return any(
            pool.live_checks >= SPOOF_FRAMES and pool.live_odds <= -SURE_ODDS * pool.live_checks
            for pool in self.pools
        )
