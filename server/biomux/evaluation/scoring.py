"""Runs labelled takes through the engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from biomux.engine.feedback import FUSED
from biomux.engine.observer import Observer
from biomux.engine.pairs import Take, score_all_pairs
from biomux.engine.requests import Capture
from biomux.engine.system import System
from biomux.errors import InvalidRequest, Unusable
from biomux.evaluation.datasets import Item
from biomux.folders import VIDEO_SUFFIXES
from biomux.sdk import Array, Image
from biomux.settings import CORES

A = TypeVar("A")
B = TypeVar("B")

MAX_ITEMS = 20_000


class Acquired(NamedTuple):
    take: Take
    refusal: str = ""
    """The reason code, if there is no take."""


@dataclass(frozen=True)
class Scored:
    items: Sequence[Item]
    acquired: Sequence[Acquired]
    by_trait: dict[str, Array]
    """As `score_all_pairs` gives them."""

    @property
    def fused(self) -> Array:
        return self.by_trait[FUSED]


def in_parallel(what: str, work: Callable[[A], B], jobs: Sequence[A]) -> Iterator[B]:
    pool = ThreadPoolExecutor(CORES)
    try:
        yield from tqdm(pool.map(work, jobs), what, len(jobs), leave=False, disable=None)
    finally:
        pool.shutdown(cancel_futures=True)


def acquire(system: System, captures: Iterable[Capture]) -> Acquired:
    """What a recognition would compare: the dominant person's templates."""
    observer = Observer(system, lambda people: people[:1], liveness=False)
    seen = [observer.observe(capture) for capture in captures] + [
        [each] for each in observer.flush(final=True)
    ]
    runs = [(run[0].slot, [each.template for each in run if each.template]) for run in seen if run]
    refusals = [each.report.hints[0].reason_code for run in seen for each in run if not each.template]
    try:
        take = system.samples([(slot, templates) for slot, templates in runs if templates])
    except Unusable:
        take = []
    return Acquired(take) if take else Acquired([], refusals[0])


def acquire_all(system: System, items: Sequence[Item], dpi: float | None = None) -> list[Acquired]:
    def read(item: Item) -> Acquired:
        return acquire(
            system, [Capture(t, path.read_bytes(), at, dpi) for (t, at), path in item.files.items()]
        )

    for slot, path in (each for item in items for each in item.files.items()):
        if path.suffix.lower() in VIDEO_SUFFIXES and system.extractor(slot).medium is Image:
            raise InvalidRequest(
                "FILM_IN_FOLDER", f"{path} is a film. This takes pictures: save a frame of it."
            )
    if len(items) > MAX_ITEMS:
        raise InvalidRequest(
            "TOO_MANY_FILES", f"All pairs of {len(items)} files are too many. Use at most {MAX_ITEMS}."
        )
    if len({item.subject for item in items}) < 2:
        raise InvalidRequest(
            "TOO_FEW_SUBJECTS", "This needs two or more subjects, each in a folder of their own."
        )
    return list(in_parallel("extracting", read, items))


def score(system: System, items: Sequence[Item], acquired: Sequence[Acquired]) -> Scored:
    takes = [each.take for each in acquired]
    return Scored(items, acquired, score_all_pairs(system, takes, partial(in_parallel, "comparing")))


def as_trials(scores: Array) -> Array:
    """A pair with an unusable capture never matches."""
    return np.where(np.isnan(scores), -np.inf, scores)
