"""Notices, without labels, when the best scores of searches stop looking as they did."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np
from scipy.stats import ks_2samp

from biomux.sdk import TraitScores
from biomux.storage.values import Gallery
from biomux.telemetry.metrics import SCORE_DRIFT

WINDOW = 200
UPDATE_EVERY = 20


class Drift:
    def __init__(self) -> None:
        self._first: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._latest: dict[tuple[str, str], deque[float]] = defaultdict(lambda: deque(maxlen=WINDOW))
        self._counts: dict[tuple[str, str], int] = defaultdict(int)

    def note(self, gallery: Gallery, traits: Sequence[TraitScores]) -> None:
        for trait in traits:
            best, key = float(np.fmax.reduce(trait.scores)), (gallery.uid, trait.trait)
            if np.isnan(best):
                continue
            first, latest = self._first[key], self._latest[key]
            (first if len(first) < WINDOW else latest).append(best)
            self._counts[key] += 1
            if len(latest) == WINDOW and self._counts[key] % UPDATE_EVERY == 0:
                distance = ks_2samp(first, list(latest.copy()), method="asymp").statistic
                SCORE_DRIFT.labels(gallery.name, trait.trait).set(distance)
