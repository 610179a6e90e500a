"""A condition's people as strangers and as mates in Identify, through the engine's own search and cohort."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Condition, half
from benchmarks.conditions.pairs import against_stated
from benchmarks.embedded import Embedded, embedded_in
from benchmarks.speed import large_galleries
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.requests import Query
from biomux.engine.results import Outcome
from biomux.evaluation.scoring import Acquired
from biomux.storage.values import Entry

RATES = {10: {"score_3": 1e-2, "score_4": 1e-3}, 1000: {"score_4": 1e-1}}
"""By gallery size: the rates per search that put the threshold at these scores."""
MOST_STRANGERS = {10: 1500, 1000: 120}
DISTRACTOR_SETS = {trait: names[:1] for trait, names in samples.SETS.items()} | {
    "face": ("lfw", "fairface"),
    "voice": ("librispeech", "speechocean"),
    "fingerprint": ("minex",),
}
MOST_MATES = 100
SMALL_GALLERIES, SHORT_GALLERIES = 30, 3


def measure_searches(
    condition: Condition, acquired: Sequence[Acquired], *, short: bool = False
) -> dict[str, Any]:
    """Up to half of the people are enrolled, under the condition too. Distractors fill each gallery up."""
    usable = [at for at, each in enumerate(acquired) if each.take]
    firsts = {condition.items[at].subject: at for at in reversed(usable)}
    if len(firsts) < 4:
        return {}
    references = condition.references(acquired)
    figures, random = dict[str, Any](), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, embedded_in(folder) as embedded:
        for size, rates in list(RATES.items())[: 1 if short else None]:
            rounds = SMALL_GALLERIES if size == min(RATES) else 1
            strangers, mates = {name: list[bool]() for name in rates}, list[bool]()
            for number in range(SHORT_GALLERIES if short else rounds):
                names = random.permutation(list(firsts))[: min(size, len(firsts) // 2)].tolist()
                enrolled, gallery = {name: firsts[name] for name in names}, f"{size}-{number}"
                large_galleries.fill(embedded.store, _people(references, enrolled, size), gallery)
                others = [at for at in usable if condition.items[at].subject not in enrolled]
                for at in random.permutation(others)[: MOST_STRANGERS[size] // rounds]:
                    found = _matches(embedded, gallery, acquired[at].take[0], rates)
                    for name in rates:
                        strangers[name].append(bool(found[name]))
                for name, at in islice(_mates(condition, enrolled), max(MOST_MATES // rounds, 1)):
                    take = acquired[at].take
                    mates.append(
                        bool(take) and _matches(embedded, gallery, take[0], rates)["score_4"] == name
                    )
            figures[f"identify_{size}"] = {
                name: against_stated(np.array(strangers[name]), rate) for name, rate in rates.items()
            }
            if mates:
                figures[f"missed_among_{size}"] = 1 - float(np.mean(mates))
    return figures


def _people(
    acquired: Sequence[Acquired], enrolled: Mapping[str, int], size: int
) -> Iterator[tuple[str, Entry]]:
    real = [(name, acquired[at].take[0].entries()[0]) for name, at in enrolled.items()]
    return chain(real, _distractors(real[0][1].trait)[: size - len(real)] if len(real) < size else ())


@cache
def _distractors(trait: str) -> list[tuple[str, Entry]]:
    """Clean captures of the fitting half's people, then made-up keys with their features."""
    found = [
        each
        for name in DISTRACTOR_SETS[trait]
        for each in large_galleries.extracted(half(trait, name, fitting=True))
    ]
    people = list(large_galleries.references_and_probes(found)[0].values())[: max(RATES)]
    captures = [template_set for _, template_set in found]
    keys = large_galleries.keys_like(large_galleries.keys_of(captures), max(RATES) - len(people))
    real = [(f"other-{number}", each.entries()[0]) for number, each in enumerate(people)]
    return [*real, *large_galleries.distractors(captures, chain.from_iterable(keys))]


def _mates(condition: Condition, enrolled: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    genuine = condition.masks()[0]
    return ((name, int(at)) for name, first in enrolled.items() for at in np.flatnonzero(genuine[first])[-1:])


def _matches(
    embedded: Embedded, gallery: str, probe: TemplateSet, rates: Mapping[str, float]
) -> dict[str, str]:
    """The subject matched at each rate, from one search at the loosest."""
    loosest = max(rates.values())
    decision = large_galleries.search(embedded, probe, Query(loosest, gallery, max_candidates=1))
    margin = (decision.score or 0) - (decision.threshold or 0)
    matched = decision.outcome is Outcome.MATCH
    return {
        name: decision.subject if matched and margin >= np.log10(loosest / rate) else ""
        for name, rate in rates.items()
    }
