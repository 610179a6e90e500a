"""Each trait's extraction, comparison and 1:N search on one thread, and fingerprints against NBIS.

Parts are traits. Face always runs, as the others are measured against it.
"""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import chain
from statistics import median
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.embedded import embedded_in
from benchmarks.peers.environments import peer_python
from benchmarks.speed import large_galleries
from benchmarks.speed.meters import cpu_ms, median_cpu_ms
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.requests import Capture
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evaluation.scoring import acquire

SIZES = (1000, 100_000)
MOST_CAPTURES = 700
"""Of one set."""
TIMED_CAPTURES = 24
SEARCHES = 30


def run(*parts: str) -> dict[str, Any]:
    traits = dict.fromkeys(("face", *(parts or samples.SETS)))
    figures: dict[str, Any] = {trait: _trait(trait) for trait in traits}
    return (_against_nbis() if "fingerprint" in traits else {}) | figures


def _trait(trait: str) -> dict[str, Any]:
    sets = {name: samples.items(trait, name) for name in samples.SETS[trait]}
    extraction = {name: _beside_face(_spread(items, TIMED_CAPTURES)) for name, items in sets.items()}
    # The fingerprint sets share fingers, and strangers are alike only on one sensor, so sets are kept apart.
    chosen = [items[:MOST_CAPTURES] for items in sets.values()][: None if trait == "fingerprint" else 1]
    found = [large_galleries.extracted(items) for items in chosen]
    templates = [sample.templates[0] for _, sample in found[0]]
    matcher = found[0][0][1].matcher
    batch_ms = median_cpu_ms(lambda probe: matcher.compare(probe, templates), _spread(templates, 8))
    ranks = np.concatenate(list(map(_strangers_ahead, found)))
    return {
        "extract_ms": {name: ours for name, (ours, _) in extraction.items()},
        "extract_times_face": max(ours / face for ours, face in extraction.values()),
        "compare_ms": batch_ms / len(templates),
        "template_bytes": round(np.mean([each.key.nbytes + len(each.features) for each in templates])),
        "shortlist": matcher.shortlist,
        "genuine_pairs": len(ranks),
        **{
            str(size): {
                "key_recall": float(np.mean(ranks * size < matcher.shortlist)),
                **_search(found[0], size),
            }
            for size in SIZES
        },
    }


def _spread(values: Sequence[Any], count: int) -> list[Any]:
    return list(values[:: max(len(values) // count, 1)][:count])


def _extract(item: Item) -> object:
    return acquire(
        samples.pipeline(), [Capture(slot.trait, path.read_bytes()) for slot, path in item.files.items()]
    )


def _beside_face(items: Sequence[Item]) -> tuple[float, float]:
    """From the file to the template, in turns with an LFW picture."""
    faces = _spread(samples.items("face", "lfw"), len(items))
    turns = [
        (cpu_ms(_extract, item), cpu_ms(_extract, face)) for item, face in zip(items, faces, strict=True)
    ]
    return median(ours for ours, _ in turns), median(face for _, face in turns)


def _strangers_ahead(found: large_galleries.Labelled) -> Any:
    """For each genuine pair, the share of real strangers' pairs whose keys are nearer.

    A mate makes the shortlist while that share of the gallery fits on it. One more stranger is
    counted than was seen, so that a small set can't vouch for a large gallery.
    """
    genuine, impostor = trial_masks([item for item, _ in found])
    keys = large_galleries.keys_of(sample for _, sample in found)
    cosines = keys @ keys.T
    strangers = np.sort(cosines[impostor])
    return (len(strangers) + 1 - np.searchsorted(strangers, cosines[genuine])) / (len(strangers) + 1)


def _search(found: large_galleries.Labelled, size: int) -> dict[str, float]:
    """Those with several captures are enrolled and searched for, up to half of all. The rest are donors."""
    references, probes = large_galleries.references_and_probes(found)
    mated = list(dict.fromkeys(name for name, _ in probes))[: len(references) // 2]
    donors: list[TemplateSet] = [sample for item, sample in found if item.subject not in mated]
    keys = chain.from_iterable(
        large_galleries.keys_like(large_galleries.keys_of(s for _, s in found), size - len(mated))
    )
    chosen = _spread([(name, probe) for name, probe in probes if name in mated], SEARCHES)
    with tempfile.TemporaryDirectory() as folder, embedded_in(folder) as embedded:
        enrolled = ((name, references[name].entries()[0]) for name in mated)
        large_galleries.fill(embedded.store, chain(large_galleries.distractors(donors, keys), enrolled))
        embedded.indexes.refresh()
        return {
            "search_ms": median_cpu_ms(
                partial(large_galleries.search, embedded), [probe for _, probe in chosen]
            )
        }


def _against_nbis() -> dict[str, Any]:
    """NBIS compares pair by pair. Biomux compares one probe with all the others at once, as a search does."""
    command = [peer_python("nbis", "nbis-py"), samples.ROOT / "benchmarks" / "peers" / "nbis.py"]
    sets = {}
    for name in samples.SETS["fingerprint"]:
        items = _spread(samples.items("fingerprint", name), TIMED_CAPTURES * 2)
        files = [path for item in items for path in item.files.values()]
        nbis = json.loads(subprocess.run([*command, *files], capture_output=True, check=True).stdout)
        found = [sample for _, sample in large_galleries.extracted(items)]
        templates = [sample.templates[0] for sample in found]
        times = [
            cpu_ms(partial(found[0].matcher.compare, probe), [t for t in templates if t is not probe])
            for probe in templates
        ]
        sets[name] = {
            "extract_ms": median_cpu_ms(_extract, items),
            "compare_ms": float(np.mean(times)) / (len(templates) - 1),
            **{f"nbis_{key}": value for key, value in nbis.items()},
        }
    return {
        f"fingerprint_{work}_ratio": sum(each[f"nbis_{work}_ms"] for each in sets.values())
        / sum(each[f"{work}_ms"] for each in sets.values())
        for work in ("extract", "compare")
    } | {"against_nbis": sets}
