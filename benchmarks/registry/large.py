"""Four-finger searches among 100,000 subjects, through the engine's own index.

A distractor's keys are drawn, for each finger alone, from the Gaussian of the real prints' keys.
Its minutiae are synthetic.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.embedded import embedded_in
from benchmarks.speed import large_galleries
from biomux.engine.matching.comparison import compare_with
from biomux.engine.matching.deciders import Identification
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE, threshold
from biomux.sdk import Array
from biomux.storage import export
from biomux.storage.values import Entry, Gallery, Subject

SUBJECTS = 100_000
POSITIONS = ("right-index", "right-middle", "right-ring", "right-little")
SETS = ("minex", "uareu", "fvc2004-db1", "fvc2004-db3")
DONORS = 50

Hand = Sequence[TemplateSet]


def measure() -> dict[str, Any]:
    hands = {f"{name}-{at}": takes for name in SETS for at, takes in enumerate(_hands(name))}
    real = [
        Subject(name, tuple(chain(*(each.entries() for each in takes[0])))) for name, takes in hands.items()
    ]
    keys = large_galleries.keys_of(each for takes in hands.values() for hand in takes for each in hand)
    needed, found, seconds = threshold(FALSE_POSITIVE_RATE, SUBJECTS), [], []
    with tempfile.TemporaryDirectory() as folder, embedded_in(folder) as (engine, store, indexes):
        export.restore(
            store, Gallery(large_galleries.GALLERY), chain(real, _distractors(keys, SUBJECTS - len(real)))
        )
        pipeline, search = (
            engine.pipeline(large_galleries.GALLERY),
            Identification(large_galleries.DEFAULT_QUERY, indexes),
        )
        indexes.refresh()
        for mate in real:
            for probe in hands[mate.name][1:]:
                if compare_with(pipeline, probe, [mate]).fused[0] >= needed:
                    start = time.process_time()
                    found.append(search.decide(pipeline, probe).candidates[0].subject == mate.name)
                    seconds.append(time.process_time() - start)
    return {
        "searches": sum(len(takes) - 1 for takes in hands.values()),
        "mates_that_would_match": len(found),
        "found": sum(found),
        "share_found": float(np.mean(found)),
        "median_cpu_seconds": float(np.median(seconds)),
    }


def _hands(name: str) -> Iterator[list[Hand]]:
    """The takes of four fingers at a time. In MINEX they are one real hand."""
    items, usable = samples.items("fingerprint", name), dict[str, list[TemplateSet]]()
    for item, template_set in large_galleries.extracted(items):
        usable.setdefault(item.subject, []).append(template_set)
    fingers = sorted({item.subject for item in items})
    for start in range(0, len(fingers) - 3, 4):
        takes = zip(*(usable.get(finger, []) for finger in fingers[start : start + 4]), strict=False)
        hands: list[Hand] = [
            [each._replace(position=at) for each, at in zip(take, POSITIONS, strict=True)] for take in takes
        ]
        if len(hands) > 1:
            yield hands


def _distractors(real_keys: Array, count: int) -> Iterator[Subject]:
    extractor = samples.components().extractor("fingerprint")
    donors = [extractor.extract(extractor.synthesize(person, 0)) for person in range(DONORS)]
    keys = chain.from_iterable(large_galleries.keys_like(real_keys, count * len(POSITIONS)))
    for number in range(count):
        entries = (
            Entry(
                extractor.trait,
                position,
                extractor.space,
                replace(donors[(number + at) % DONORS], key=next(keys)),
            )
            for at, position in enumerate(POSITIONS)
        )
        yield Subject(f"distractor-{number:06}", tuple(entries))
