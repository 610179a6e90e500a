"""What the console's health page shows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry
from prometheus_client.samples import Sample

from biomux.engine.engine import Engine
from biomux.names import parse_gallery
from biomux.sdk import Audio
from biomux_client.v1.galleries_pb2 import Gallery


@dataclass(frozen=True)
class Status:
    engine: Engine
    registry: CollectorRegistry
    is_ready: Callable[[], bool]
    faults: Callable[[], Mapping[str, str]]

    def traits(self) -> list[dict[str, Any]]:
        """No more than the health service tells anyone."""
        media, faults = self.engine.media, self.faults()
        return [
            {"name": name, "heard": medium is Audio} for name, medium in media.items() if not faults.get(name)
        ]

    def of(self, gallery: Gallery) -> dict[str, Any]:
        samples: dict[str, list[Sample]] = defaultdict(list)
        for family in self.registry.collect():
            for sample in family.samples:
                samples[sample.name].append(sample)
        # A stream lasts as long as its sender likes, and a refusal takes no time.
        answered = [
            each
            for each in samples["biomux_rpc_seconds_bucket"]
            if each.labels["code"] == "OK" and not each.labels["rpc"].startswith("Streaming")
        ]
        name = parse_gallery(gallery.name)
        return {
            "ready": self.is_ready(),
            "faults": self.faults(),
            "subjects": gallery.subject_count,
            "streams": sum(each.value for each in samples["biomux_open_streams"]),
            "bytes": sum(each.value for each in samples["biomux_resident_bytes"]),
            "calls": latencies(answered, "rpc"),
            "stages": latencies(samples["biomux_stage_seconds_bucket"], "stage"),
            "rates": [asdict(each) for each in self.engine.monitor.trial_sets if each.gallery == name],
        }


def latencies(buckets: Iterable[Sample], label: str) -> list[dict[str, Any]]:
    """Quantiles in seconds, interpolated within their buckets as Prometheus does."""
    histograms: dict[str, Counter[float]] = defaultdict(Counter)
    for bucket in buckets:
        histograms[bucket.labels[label]][float(bucket.labels["le"])] += int(bucket.value)
    rows = []
    for name, histogram in sorted(histograms.items()):
        if total := histogram.pop(np.inf, 0):
            edges, counts = zip((0, 0), *sorted(histogram.items()), strict=True)
            # Just under each rank, so that empty buckets after it don't count.
            median, p95 = np.interp(np.array([0.5, 0.95]) * total - 1e-9, counts, edges).tolist()
            rows.append({"name": name, "count": total, "median": median, "p95": p95})
    return rows
