"""A million face templates against FAISS: LFW's first pictures among distractors, searched with the others.

Arguments: the gallery's size, and how much of it HNSW indexes.
"""

import gc
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from benchmarks import samples
from benchmarks.embedded import Embedded, embedded_in
from benchmarks.peers.environments import peer_python
from benchmarks.speed import large_galleries
from benchmarks.speed.meters import cpu_ms, cpu_seconds
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.plugins.warm_up import warm_up
from biomux.engine.results import Decision
from biomux.evidence.scoring import calibrated
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE, threshold
from biomux.serving.subprocess_server import running_server

TOP = 5
SEARCHES_A_TURN = 40
"""Then the peer has one."""
WRITES, WRITE_PAUSE_SECONDS = 100, 0.02
LOW_SCORE = 6.0

Peer = Callable[[str], Any]
Pairs = set[tuple[int, str]]
"""Probes by their place, each with a subject."""


def run(size: str = "1000000", hnsw_size: str = "250000") -> dict[str, Any]:
    found = large_galleries.extracted(samples.items("face", "lfw"))
    references, labelled = large_galleries.references_and_probes(found)
    probes, count, indexed = [probe for _, probe in labelled], int(size), min(int(hnsw_size), int(size))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        names = _build(folder, found, references, count, indexed)
        np.save(folder / "probes.npy", large_galleries.keys_of(probes))
        restart, restart_cpu = _restart_seconds(folder)
        with _faiss(folder) as peer, embedded_in(folder) as embedded:
            exact = peer("exact")
            figures, decisions = _side_by_side(embedded, peer, probes)
            figures["latency_ms"] = _latencies(embedded, probes)
            hnsw = peer(f"hnsw {indexed}")

    def pairs(rows: Sequence[Iterable[int]]) -> Pairs:
        return {(at, names[row]) for at, nearest in enumerate(rows) for row in nearest}

    cosines = np.array(exact["cosines"])
    scores = calibrated(probes[0].matcher.curves, "", [""] * cosines.size, cosines.ravel())
    above, above_low = (
        pairs(
            [
                np.compress(row >= level, rows)
                for row, rows in zip(scores.reshape(-1, TOP), exact["rows"], strict=True)
            ]
        )
        for level in (threshold(FALSE_POSITIVE_RATE, count), LOW_SCORE)
    )
    ours = {(at, each.subject) for at, decision in enumerate(decisions) for each in decision.candidates}
    mates = set(enumerate(subject for subject, _ in labelled))
    build = hnsw["build_seconds"] * count / indexed
    return figures | {
        "templates": count,
        "searches": len(probes),
        "exact_matches": len(above),
        "recall": _share(above, ours),
        "recall_of_mates_from_score_6": _share(above_low & mates, ours),
        "mates_missed": 1 - _share(mates, set(enumerate(decision.subject for decision in decisions))),
        "mates_missed_by_exact_search": 1 - _share(mates, above),
        "restart_seconds": restart,
        "restart_cpu_seconds": restart_cpu,
        "restart_ratio": build / restart_cpu,
        "hnsw": {
            "templates": indexed,
            "build_seconds": hnsw["build_seconds"],
            "build_seconds_at_full_size_linear_estimate": build,
            **{
                f"ef_search_{depth}": {"ms": each["ms"], "recall": _share(above & mates, pairs(each["rows"]))}
                for depth, each in hnsw["by_depth"].items()
            },
        },
    }


def _share(wanted: Pairs, found: Pairs) -> float:
    return len(wanted & found) / len(wanted)


def _build(
    folder: Path,
    found: large_galleries.Labelled,
    references: dict[str, TemplateSet],
    count: int,
    indexed: int,
) -> list[str]:
    """Writes the record and the peer's keys, and names each row. The mates lie among the rows that HNSW gets."""
    real, donors = large_galleries.keys_of(sample for _, sample in found), list(references.values())
    keys = np.lib.format.open_memmap(folder / "keys.npy", "w+", np.float32, (count, real.shape[1]))
    for number, batch in enumerate(large_galleries.keys_like(real, count)):
        keys[number * large_galleries.BATCH :][: len(batch)] = batch
    rows = np.random.default_rng(0).choice(indexed, len(references), replace=False)
    keys[rows], mates, names = (
        large_galleries.keys_of(donors),
        dict(zip(rows.tolist(), references, strict=True)),
        [],
    )

    def people() -> Iterator[tuple[str, Any]]:
        for row, (name, entry) in enumerate(large_galleries.distractors(donors, np.asarray(keys))):
            names.append(mates.get(row, name))
            yield names[-1], entry

    with embedded_in(folder) as embedded:
        large_galleries.fill(embedded.store, people())
    return names


def _restart_seconds(folder: Path) -> tuple[float, float]:
    """Until a server answers, by the wall clock and in CPU time."""
    start = time.perf_counter()
    with running_server(folder, models_dir=samples.MODELS) as server:
        return time.perf_counter() - start, cpu_seconds(server.process.pid)


@contextmanager
def _faiss(folder: Path) -> Iterator[Peer]:
    script = samples.ROOT / "benchmarks" / "peers" / "faiss_search.py"
    command = [peer_python("faiss", "faiss-cpu"), script, folder / "keys.npy", folder / "probes.npy", TOP]
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(request: str) -> Any:
            assert process.stdout
            print(request, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def _side_by_side(
    embedded: Embedded, peer: Peer, probes: Sequence[TemplateSet]
) -> tuple[dict[str, Any], list[Decision]]:
    decisions: list[Decision] = []
    ours, theirs = [], []
    warm_up(samples.components())
    before = psutil.Process().memory_info().rss
    embedded.indexes.current(gallery := embedded.store.galleries.get(large_galleries.GALLERY))
    gc.freeze()  # as a server does
    for at, probe in enumerate(probes):
        if at % SEARCHES_A_TURN == 0:
            theirs.append(peer(f"flat {at}")["ms"])
        ours.append(cpu_ms(lambda sample: decisions.append(large_galleries.search(embedded, sample)), probe))
    grown = psutil.Process().memory_info().rss - before
    return {
        "search_ms": median(ours),
        "faiss_flat_ms": median(theirs),
        "speed_ratio": median(theirs) / median(ours),
        "bytes_per_template": grown / gallery.subject_count,
    }, decisions


def _latencies(embedded: Embedded, probes: Sequence[TemplateSet]) -> dict[str, Any]:
    """By the wall clock, as a stall takes no CPU. Every search has to catch up with the writes before it."""

    def write() -> None:
        for number, (_, entry) in zip(
            range(WRITES),
            large_galleries.distractors(probes, cycle(-large_galleries.keys_of(probes))),
            strict=False,
        ):
            embedded.store.subjects.save(
                large_galleries.GALLERY, f"newcomer-{number}", partial(lambda e, *_: [e], entry)
            )
            time.sleep(WRITE_PAUSE_SECONDS)
            embedded.engine.subjects.delete(large_galleries.GALLERY, f"newcomer-{number}")
            time.sleep(WRITE_PAUSE_SECONDS)

    def during(work: Callable[[], None]) -> dict[str, float]:
        seconds, queue = [], cycle(probes)
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(work)
            while not job.done():
                start = time.perf_counter()
                large_galleries.search(embedded, next(queue))
                seconds.append(time.perf_counter() - start)
            job.result()
        return dict(
            zip(
                ("median", "p99", "worst"),
                (1000 * np.percentile(seconds, [50, 99, 100])).tolist(),
                strict=True,
            )
        )

    return {
        "quiet": during(partial(time.sleep, 2 * WRITES * WRITE_PAUSE_SECONDS)),
        "while_enrolling_and_deleting": during(write),
    }
