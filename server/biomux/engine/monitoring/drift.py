"""Notices, without labels, when the best scores of searches stop looking as they did."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import ks_2samp

from biomux.sdk import TraitScores
from biomux.storage.values import Gallery
from biomux.telemetry.metrics import SCORE_DRIFT, drop_series

WINDOW = 200
UPDATE_EVERY = 20


@dataclass
class _BestScores:
    gallery_name: str
    first: list[float] = field(default_factory=list)
    latest: deque[float] = field(default_factory=lambda: deque(maxlen=WINDOW))
    count: int = 0


class Drift:
    def __init__(self) -> None:
        self._scores: dict[tuple[str, str], _BestScores] = {}

    def note(self, gallery: Gallery, traits: Sequence[TraitScores]) -> None:
        for trait in traits:
            best, key = float(np.fmax.reduce(trait.scores)), (gallery.uid, trait.trait)
            if np.isnan(best):
                continue
            seen = self._scores.get(key) or self._scores.setdefault(key, _BestScores(gallery.name))
            (seen.first if len(seen.first) < WINDOW else seen.latest).append(best)
            seen.count += 1
            if len(seen.latest) == WINDOW and seen.count % UPDATE_EVERY == 0:
                distance = ks_2samp(seen.first, list(seen.latest.copy()), method="asymp").statistic
                SCORE_DRIFT.labels(gallery.name, trait.trait).set(distance)

    def keep_only(self, galleries: Sequence[Gallery]) -> None:
        uids = {gallery.uid for gallery in galleries}
        for uid, trait in list(self._scores):
            if uid not in uids:
                drop_series(SCORE_DRIFT, self._scores.pop((uid, trait)).gallery_name, trait)
