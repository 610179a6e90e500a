"""Paper 1: a tenth of the people are tested, five times, under three kinds of noise and with parts left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from benchmarks import degrading
from benchmarks.papers.common.fitting import Document, document, fit, scratch
from benchmarks.papers.common.people import People, hand_and_eye_folders
from benchmarks.papers.common.protocols import default_scores, recipe_scores, summary, trials, unseen_protocol
from biomux.evaluation.datasets import Item
from biomux.media.images import decode_image
from biomux.sdk import Array
from biomux.sdk.bundles import digest_of

SPLITS, UNSEEN_SPLITS = 5, 3
NOISES: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "gaussian_noise": partial(degrading.gaussian_noise, sigma=5),
    "salt_and_pepper": partial(degrading.salt_and_pepper, share=0.02),
    "uneven_light": partial(degrading.uneven_light, swing=0.4),
}
PAPER = {
    "clean": (0.929, 0.099, 0.060),
    "gaussian_noise": (0.8888, 0.077, 0.039),
    "salt_and_pepper": (0.9088, 0.119, 0.090),
    "uneven_light": (0.8988, 0.127, 0.159),
    "no_filter": (0.8377, 0.509, 0.388),
    "no_normalisation": (0.8499, 0.366, 0.310),
    "equal_weights": (0.8688, 0.217, 0.277),
    "lstm_alone": (0.8877, 0.210, 0.218),
    "gru_alone": (0.9066, 0.178, 0.158),
}
RATES = ("accuracy", "far", "frr")


def rows() -> dict[str, Any]:
    recipe = document("grff-net")
    people = People(hand_and_eye_folders(*recipe["traits"], most=100))
    splits = [people.unseen(split, share=0.1) for split in range(SPLITS)]
    tests = {"clean": [split.tests for split in splits]}
    tests |= {noise: [[_noisy(item, noise) for item in split.tests] for split in splits] for noise in NOISES}

    def measured(variant: Document, *conditions: str) -> Iterator[dict[str, Any]]:
        fits = [fit(variant, split.training, seed) for seed, split in enumerate(splits)]
        for condition in conditions:
            yield _rates(
                [trials(recipe_scores(f, t), t) for f, t in zip(fits, tests[condition], strict=True)]
            )

    conditions = {
        condition: {
            **_paper(condition),
            "recipe": figures,
            "default_pipeline": _rates([trials(default_scores(items), items) for items in tests[condition]]),
        }
        for condition, figures in zip(tests, measured(recipe, *tests), strict=True)
    }
    ablated = ("clean", "salt_and_pepper")
    return {
        "people": len(people.takes),
        "takes": len(people.items),
        "paper_protocol": conditions,
        "ablations": {
            name: _paper(name) | dict(zip(ablated, measured(variant, *ablated), strict=True))
            for name, variant in _ablations(recipe).items()
        },
        "unseen_people": unseen_protocol(recipe, people, UNSEEN_SPLITS),
    }


def _paper(row: str) -> dict[str, Any]:
    return {"paper": dict(zip(RATES, PAPER[row], strict=True))} if row in PAPER else {}


def _ablations(recipe: Document) -> dict[str, Document]:
    weigh, network, centre = recipe["fusion"]["steps"]

    def without(part: str) -> Document:
        chains = {trait: [s for s in steps if s["part"] != part] for trait, steps in recipe["traits"].items()}
        return recipe | {"traits": chains}

    def fused_by(*steps: object) -> Document:
        return recipe | {"fusion": recipe["fusion"] | {"steps": steps}}

    return {
        "no_filter": without("medav"),
        "no_normalisation": without("min-max"),
        "equal_weights": fused_by(network, centre),
        "lstm_alone": fused_by(weigh, network | {"only": "lstm"}, centre),
        "gru_alone": fused_by(weigh, network | {"only": "gru"}, centre),
        "no_network": fused_by(weigh, "concatenate"),
    }


def _noisy(item: Item, noise: str) -> Item:
    def copy(path: Path) -> Path:
        data = path.read_bytes()
        noisy = Path(scratch().name, noise, digest_of(data), f"{path.stem}.bmp")
        noisy.parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(int(digest_of(data), 16))
        PIL.Image.fromarray(NOISES[noise](decode_image(data).grey, random)).save(noisy, dpi=(0, 0))
        return noisy

    return replace(item, files={slot: copy(path) for slot, path in item.files.items()})


def _rates(splits: Sequence[tuple[Array, Array]]) -> dict[str, Any]:
    """Each split's (genuine, impostor) scores meet the threshold that is best for the other splits."""
    runs = []
    for at, (genuine, impostor) in enumerate(splits):
        threshold = _best_threshold(*map(np.concatenate, zip(*splits[:at], *splits[at + 1 :], strict=True)))
        far, frr = float(np.mean(impostor > threshold)), float(np.mean(genuine <= threshold))
        runs.append(dict(zip(RATES, (1 - (far + frr) / 2, far, frr), strict=True)))
    return summary(runs)


def _best_threshold(genuine: Array, impostor: Array) -> float:
    scores = np.unique(np.concatenate([genuine, impostor]))
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return np.inf
    between = (scores[1:] + scores[:-1])[:, None] / 2
    return float(between[((impostor > between).mean(axis=1) + (genuine <= between).mean(axis=1)).argmin(), 0])
