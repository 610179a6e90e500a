"""Runs labelled takes through the engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from biomux.engine.capture.detection import Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.observation import Observation
from biomux.engine.enrollment.recording import Recording
from biomux.engine.matching.all_pairs import Take, score_all_pairs
from biomux.engine.matching.comparison import FUSED
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import Capture
from biomux.errors import InvalidRequest, Unusable
from biomux.evaluation.datasets import Item
from biomux.media.folders import VIDEO_SUFFIXES
from biomux.sdk import Array, Image, Template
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


def acquire(pipeline: Pipeline, captures: Iterable[Capture]) -> Acquired:
    """What a recognition would compare: the dominant person's templates."""
    detector = Detector(pipeline)
    found = [
        *(each for capture in captures for each in detector.detect(capture)),
        *detector.drafts(final=True),
    ]
    seen = [observe(pipeline, detections.most_prominent()) for detections in found]
    runs = [(run[0].slot, _of_one_person(pipeline, run)) for run in seen if run]
    refusals = [each.report.hints[0].reason for run in seen for each in run if not each.template]
    try:
        take = pipeline.template_sets([(slot, templates) for slot, templates in runs if templates])
    except Unusable:
        take = []
    return Acquired(take) if take else Acquired([], refusals[0])


def _of_one_person(pipeline: Pipeline, observations: Sequence[Observation]) -> list[Template]:
    """Of a recording, the windows of the speaker who is heard most."""
    templates = [each.template for each in observations if each.template]
    if len(templates) < 2:
        return templates
    recording = Recording(pipeline, pipeline.extractor(observations[0].slot))
    for window in templates:
        recording.add(window)
    return recording.main_speaker


def acquire_all(pipeline: Pipeline, items: Sequence[Item], dpi: float | None = None) -> list[Acquired]:
    def read(item: Item) -> Acquired:
        return acquire(
            pipeline, [Capture(t, path.read_bytes(), at, dpi) for (t, at), path in item.files.items()]
        )

    for slot, path in (each for item in items for each in item.files.items()):
        if path.suffix.lower() in VIDEO_SUFFIXES and pipeline.extractor(slot).medium is Image:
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


def score(pipeline: Pipeline, items: Sequence[Item], acquired: Sequence[Acquired]) -> Scored:
    takes = [each.take for each in acquired]
    return Scored(items, acquired, score_all_pairs(pipeline, takes, partial(in_parallel, "comparing")))


def as_trials(scores: Array) -> Array:
    """A pair with an unusable capture never matches."""
    return np.where(np.isnan(scores), -np.inf, scores)
