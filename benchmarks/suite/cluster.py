"""Search on Redis Cluster against the search in memory: LFW's first pictures among made-up distractors.

Arguments: the gallery's size, and its shards. Three primaries run on this machine, and SQLite is the record.
"""

import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import redis

from benchmarks import samples, services
from benchmarks.embedded import Embedded, embedded_in
from benchmarks.speed import large_galleries
from benchmarks.speed.meters import cpu_seconds
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.plugins.warm_up import warm_up
from biomux.evidence.scoring import calibrated
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE, threshold
from biomux.storage.store import Store

EFFORTS = (50, 200, 800)
PROBES = 600
LOW_SCORE = 6.0


def run(size: str = "100000", shards: str = "12") -> dict[str, Any]:
    found = large_galleries.extracted(samples.items("face", "lfw"))
    references, labelled = large_galleries.references_and_probes(found)
    labelled = labelled[:: max(1, len(labelled) // PROBES)]
    count, components = int(size), samples.components()
    warm_up(components)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            services.redis_cluster(folder, copies=0) as nodes,
            ExitStack() as stack,
        ):

            def embedded(**settings: Any) -> Embedded:
                return stack.enter_context(embedded_in(folder, **settings))

            in_redis = partial(
                embedded,
                redis_url=f"redis://{nodes[0].address}",
                redis_cluster=True,
                search="redis",
                search_shards=int(shards),
            )
            _fill(embedded().store, found, references, count)
            figures: dict[str, Any] = {
                "templates": count,
                "searches": len(labelled),
                **_build(in_redis(), nodes, count),
            }
            scores = np.array([_exact_score(references[subject], probe) for subject, probe in labelled])
            wanted = {"matches": scores >= threshold(FALSE_POSITIVE_RATE, count), "low": scores >= LOW_SCORE}
            figures |= {
                "exact_matches": int(wanted["matches"].sum()),
                "memory": _search(embedded(), labelled, wanted, []),
            }
            for effort in EFFORTS:
                figures[f"redis_effort_{effort}"] = _search(
                    in_redis(search_effort=effort), labelled, wanted, nodes
                )
    return figures


def _fill(
    store: Store, found: large_galleries.Labelled, references: dict[str, TemplateSet], count: int
) -> None:
    """The real people lie at random places, as a graph finds its first and last elements more easily."""
    made_up = large_galleries.keys_like(large_galleries.keys_of(sample for _, sample in found), count)
    rows = np.random.default_rng(0).choice(count, len(references), replace=False).tolist()
    real = {
        row: (name, sample.entries()[0]) for row, (name, sample) in zip(rows, references.items(), strict=True)
    }
    crowd = large_galleries.distractors(list(references.values()), chain.from_iterable(made_up))
    large_galleries.fill(store, (real.get(row, distractor) for row, distractor in enumerate(crowd)))


def _build(embedded: Embedded, nodes: Sequence[services.Service], count: int) -> dict[str, float]:
    """As after a flush."""
    gallery = embedded.store.galleries.get(large_galleries.GALLERY)
    index = embedded.indexes.held(gallery)
    empty, start, spent = _used_bytes(nodes), time.perf_counter(), _cpu_seconds(nodes)
    while not index.repair(gallery):
        pass
    own, in_redis = 1000 * (_cpu_seconds(nodes) - spent) / count
    return {
        "build_seconds": time.perf_counter() - start,
        "build_cpu_ms_a_template": float(own),
        "build_redis_cpu_ms_a_template": float(in_redis),
        "redis_bytes_a_template": (_used_bytes(nodes) - empty) / count,
    }


def _exact_score(reference: TemplateSet, probe: TemplateSet) -> float:
    cosine = np.array([reference.templates[0].key @ probe.templates[0].key])
    return float(calibrated(probe.matcher.curves, "", [""], cosine)[0])


def _search(
    embedded: Embedded,
    labelled: Sequence[tuple[str, TemplateSet]],
    wanted: dict[str, Any],
    nodes: Sequence[services.Service],
) -> dict[str, float]:
    """Recall is of the probes that score so high against their own subject: the share where that one is listed."""
    large_galleries.search(embedded, labelled[0][1])
    listed, seconds, spent = [], [], _cpu_seconds(nodes)
    for subject, probe in labelled:
        start = time.perf_counter()
        decision = large_galleries.search(embedded, probe)
        seconds.append(time.perf_counter() - start)
        listed.append(subject in [each.subject for each in decision.candidates])
    own, in_redis = 1000 * (_cpu_seconds(nodes) - spent) / len(labelled)
    median, tail = (1000 * np.percentile(seconds, [50, 99])).tolist()
    return {
        "recall_of_matches": float(np.mean(listed, where=wanted["matches"])),
        "recall_from_score_6": float(np.mean(listed, where=wanted["low"])),
        "median_ms": median,
        "p99_ms": tail,
        "cpu_ms": float(own),
        "redis_cpu_ms": float(in_redis),
        "machine_load": os.getloadavg()[0],
    }


def _cpu_seconds(nodes: Sequence[services.Service]) -> Any:
    return np.array([time.process_time(), sum(cpu_seconds(node.process.pid) for node in nodes)])


def _used_bytes(nodes: Sequence[services.Service]) -> int:
    return sum(int(redis.Redis("127.0.0.1", node.port).info("memory")["used_memory"]) for node in nodes)
