"""Exports gallery sizes and the live error rates."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from biomux.evidence.rates import equal_error_rate, error_tradeoff
from biomux.sdk import Array

THRESHOLDS = (2, 3, 4)
DET_POINTS = 120


@dataclass(frozen=True)
class TrialSet:
    """The rates of one gallery's trials of one trait. A rate with no trials behind it is absent."""

    gallery: str
    trait: str
    source: str
    genuine: int
    impostor: int
    oldest: float
    newest: float
    eer: float | None
    fmr: Mapping[int, float]
    fnmr: Mapping[int, float]
    det: Sequence[tuple[float, float]]
    """FMR and FNMR as the threshold rises."""
    current_at: float = 0
    """When the rates were last known to be current."""

    @staticmethod
    def of(
        gallery: str, trait: str, source: str, genuine: Array, impostor: Array, times: Array
    ) -> "TrialSet":
        return TrialSet(
            gallery,
            trait,
            source,
            len(genuine),
            len(impostor),
            float(times.min()),
            float(times.max()),
            equal_error_rate(genuine, impostor) if len(genuine) and len(impostor) else None,
            {score: float(np.mean(impostor >= score)) for score in THRESHOLDS if len(impostor)},
            {score: float(np.mean(genuine < score)) for score in THRESHOLDS if len(genuine)},
            _det(genuine, impostor) if len(genuine) and len(impostor) else [],
        )


def _det(genuine: Array, impostor: Array) -> list[tuple[float, float]]:
    """Thinned for logarithmic axes: every step among the first few misses, and ever fewer after."""
    fmr, fnmr = error_tradeoff(genuine, impostor)
    kept = np.unique(np.geomspace(1, len(fmr), DET_POINTS).round().astype(int)) - 1
    return list(zip(fmr[kept].tolist(), fnmr[kept].tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class AccuracyCollector(Collector):
    gallery_sizes: Callable[[], Mapping[str, int]]
    trial_sets: Callable[[], Sequence[TrialSet]]
    provisional: Callable[[], Mapping[tuple[str, str], bool]]
    ages: Callable[[], Mapping[tuple[str, str], float]]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        sizes = GaugeMetricFamily("biomux_gallery_subjects", "Subjects enrolled.", labels=["gallery"])
        for gallery, size in self.gallery_sizes().items():
            sizes.add_metric([gallery], size)
        provisional = GaugeMetricFamily(
            "biomux_calibration_provisional",
            "1 if the trait's curve is an estimate.",
            labels=["gallery", "trait"],
        )
        for names, estimated in self.provisional().items():
            provisional.add_metric(names, estimated)
        ages = GaugeMetricFamily(
            "biomux_error_rates_age_seconds",
            "Since the rates were last known to be current.",
            labels=["gallery", "source"],
        )
        for names, seconds in self.ages().items():
            ages.add_metric(names, seconds)
        yield from (sizes, provisional, ages, *self._error_rates())

    def _error_rates(self) -> list[GaugeMetricFamily]:
        def family(name: str, meaning: str, *extra: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"biomux_{name}", meaning, labels=["gallery", "trait", "source", *extra])

        eer = family("eer", "Equal error rate of the trials.")
        fmr = family("fmr", "Share of impostor trials at or above the score.", "score")
        fnmr = family("fnmr", "Share of genuine trials below the score.", "score")
        counts = family("trials", "Trials behind the rates.", "kind")
        ages = family("trial_age_seconds", "Age of the trials behind the rates.", "trial")
        for each in self.trial_sets():
            labels = [each.gallery, each.trait, each.source]
            if each.eer is not None:
                eer.add_metric(labels, each.eer)
            by_label: list[tuple[GaugeMetricFamily, Mapping[Any, float]]] = [
                (fmr, each.fmr),
                (fnmr, each.fnmr),
                (counts, {"genuine": each.genuine, "impostor": each.impostor}),
                (ages, {"oldest": time.time() - each.oldest, "newest": time.time() - each.newest}),
            ]
            for metric, values in by_label:
                for label, value in values.items():
                    metric.add_metric([*labels, str(label)], value)
        return [eer, fmr, fnmr, counts, ages]
