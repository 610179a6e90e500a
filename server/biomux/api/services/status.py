"""StatusService."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from prometheus_client import CollectorRegistry
from prometheus_client.samples import Sample

from biomux.api.job_queue import JobQueue
from biomux.api.messages import MAX_CAPTURES, MAX_UPLOAD_BYTES
from biomux.api.outcomes import is_stream
from biomux.engine.engine import Engine
from biomux.names import parse_gallery
from biomux.sdk import Audio
from biomux.telemetry.accuracy import TrialSet
from biomux_client.v1 import status_pb2 as pb


@dataclass(frozen=True)
class ServerState:
    registry: CollectorRegistry
    is_ready: Callable[[], bool]
    faults: Callable[[], Mapping[str, str]]
    trial_sets: Callable[[], Sequence[TrialSet]]


@dataclass(frozen=True)
class StatusService:
    engine: Engine
    jobs: JobQueue
    state: ServerState

    async def ListTraits(self, request: pb.ListTraitsRequest) -> pb.ListTraitsResponse:
        reply, faults = pb.ListTraitsResponse(), self.state.faults()
        for name, medium in self.engine.media.items():
            listed = self.engine.positions.get(name)
            reply.traits.add(
                name=name,
                audio=medium is Audio,
                positions=listed.names if listed else (),
                available=not faults.get(name),
            )
        return reply

    async def GetLimits(self, request: pb.GetLimitsRequest) -> pb.Limits:
        return pb.Limits(max_upload_bytes=MAX_UPLOAD_BYTES, max_captures=MAX_CAPTURES)

    async def GetHealth(self, request: pb.GetHealthRequest) -> pb.Health:
        return await self.jobs.run(self._health, parse_gallery(request.gallery))

    def _health(self, gallery_name: str) -> pb.Health:
        gallery, samples = self.engine.galleries.get(gallery_name), defaultdict[str, list[Sample]](list)
        for family in self.state.registry.collect():
            for sample in family.samples:
                samples[sample.name].append(sample)
        answered = [  # a refusal takes no time
            each
            for each in samples["biomux_rpc_seconds_bucket"]
            if each.labels["code"] == "OK" and not is_stream(each.labels["rpc"])
        ]
        return pb.Health(
            ready=self.state.is_ready(),
            faults=self.state.faults(),
            subject_count=gallery.subject_count,
            open_streams=round(sum(each.value for each in samples["biomux_open_streams"])),
            memory_bytes=round(sum(each.value for each in samples["biomux_resident_bytes"])),
            calls=latencies(answered, "rpc"),
            stages=latencies(samples["biomux_stage_seconds_bucket"], "stage"),
            error_rates=[_rates(each) for each in self.state.trial_sets() if each.gallery == gallery_name],
        )


def _rates(trials: TrialSet) -> pb.ErrorRates:
    return pb.ErrorRates(
        trait=trials.trait,
        source=trials.source,
        genuine_trials=trials.genuine,
        impostor_trials=trials.impostor,
        eer=trials.eer,
        det=[pb.DetPoint(fmr=fmr, fnmr=fnmr) for fmr, fnmr in trials.det],
        age_seconds=time.time() - trials.current_at,
        newest_trial_age_seconds=time.time() - trials.newest,
    )


def latencies(buckets: Iterable[Sample], label: str) -> list[pb.Latency]:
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
            rows.append(pb.Latency(name=name, count=total, median_seconds=median, p95_seconds=p95))
    return rows
