"""A trained oembas bundle at work: the time of a decision, and the blink check."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from benchmarks import samples
from benchmarks.degrading import video_frame
from benchmarks.papers.common.faces import LANDMARKS
from benchmarks.papers.common.fitting import scratch
from benchmarks.papers.common.people import People
from biomux.engine.matching.comparison import compare_with
from biomux.engine.plugins.pipeline import Pipeline, plain_pipeline
from biomux.engine.requests import Capture
from biomux.evaluation.datasets import Item
from biomux.evaluation.scoring import acquire
from biomux.evidence.blinks import has_blink
from biomux.media.images import decode_image
from biomux.sdk import EYE_ASPECT_RATIO, Array, Image, Slot, Unusable
from biomux.sdk.recipes import Recipe
from biomux.storage.values import Subject
from biomux.training.bundling import train_bundle

BLINKING = ("bbaf2n", "brbk7n", "lbax4n", "pwij3p", "sbwe5n")
STARING = ("lbbc2a", "sbia1a")
STILL_FRAMES = 75


def served_figures(recipe: Recipe, people: People) -> dict[str, Any]:
    split, folder, components = (
        people.unseen(1),
        Path(scratch().name, "oembas"),
        samples.components(),
    )
    train_bundle(recipe, split.training, folder, landmarks=LANDMARKS)
    pipeline = plain_pipeline(components, components.bundle(folder))
    stills = [decode_image(item.files[Slot("face")].read_bytes()).grey for item in split.tests]
    random = np.random.default_rng(0)
    shaken = [
        _blinks(pipeline, (video_frame(still, random) for _ in range(STILL_FRAMES))) for still in stills
    ]
    return {
        "decision_cpu_seconds": _decision_seconds(pipeline, people),
        "blinks_found": {
            "clips_with_one": f"{sum(_blinks(pipeline, _frames(name)) for name in BLINKING)} of {len(BLINKING)}",
            "clips_without": f"{sum(_blinks(pipeline, _frames(name)) for name in STARING)} of {len(STARING)}",
            "shaken_stills": f"{sum(shaken)} of {len(shaken)}",
        },
    }


def _decision_seconds(pipeline: Pipeline, people: People) -> float:
    """The median, from the bytes of a picture and 4 s of speech to a score for each person."""

    def captures(item: Item) -> list[Capture]:
        return [Capture(slot.trait, path.read_bytes()) for slot, path in item.files.items()]

    subjects = [
        Subject(name, tuple(acquire(pipeline, captures(takes[0])).take[0].entries()))
        for name, takes in people.takes.items()
    ]
    seconds = []
    for takes in people.takes.values():
        start = time.process_time()
        compare_with(pipeline, acquire(pipeline, captures(takes[-1])).take, subjects)
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))


def _frames(clip: str) -> list[Array]:
    with av.open(str(samples.DATA / "video" / "grid" / f"{clip}.mpg")) as film:
        return [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]


def _blinks(pipeline: Pipeline, frames: Iterable[Array]) -> bool:
    extractor, ratios = pipeline.extractor(Slot("face")), []
    for pixels in frames:
        with suppress(Unusable):
            ratios.append(extractor.extract(extractor.split(Image(pixels))[0]).measures[EYE_ASPECT_RATIO])
    return has_blink(ratios)
