"""Fusion on virtual people: a trial joins one pair from each trait, drawn at random with a fixed seed.

That samples every way of pairing subjects. Curves and weights come from one half of each trait's
people, and the pairs from the other half.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import degrading, samples
from benchmarks.conditions.condition import half
from biomux.engine.requests import Capture
from biomux.evaluation import scoring
from biomux.evaluation.calibrating import first_templates
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evidence.rates import equal_error_rate, fnmr_at_fmr
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.media.images import decode_image
from biomux.sdk import Array, Image, TraitScores

GENUINE_DRAWS, IMPOSTOR_DRAWS = 200_000, 1_000_000
HAND_AND_EYE = ("fingerprint", "iris", "palmprint", "finger_vein", "finger_knuckle")
MOST_DEGRADED = 240
"""Captures of a set, in each degraded condition."""
CONDITIONS: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "gaussian noise, sigma 10 of 255": partial(degrading.gaussian_noise, sigma=10),
    "salt and pepper, 2% of pixels": partial(degrading.salt_and_pepper, share=0.02),
    "uneven light, gain 0.6 to 1.4": partial(degrading.uneven_light, swing=0.4),
}


class Trials(NamedTuple):
    genuine: TraitScores
    impostor: TraitScores

    def alone(self) -> tuple[Array, Array]:
        return scoring.as_trials(self.genuine.scores), scoring.as_trials(self.impostor.scores)


def measure() -> dict[str, Any]:
    return {
        "face_plus_voice": _two_traits("face", "voice"),
        "iris_plus_fingerprint": _two_traits("iris", "fingerprint"),
        "five_trait_eer": equal_error_rate(*_fused([_trials(trait) for trait in HAND_AND_EYE])),
        "five_traits_degraded": {condition: _degraded(condition) for condition in CONDITIONS},
    }


def _two_traits(*traits: str) -> dict[str, float]:
    trials = [_trials(trait) for trait in traits]
    alone = {f"{t.genuine.trait}_fnmr": fnmr_at_fmr(*t.alone(), 1e-4) for t in trials}
    return {**alone, "fused_fnmr": fnmr_at_fmr(*_fused(trials), 1e-4)}


def _degraded(condition: str) -> dict[str, float]:
    trials = [_trials(trait, condition) for trait in HAND_AND_EYE]
    genuine, impostor = _fused(trials)
    alone = {t.genuine.trait: equal_error_rate(*t.alone()) for t in trials}
    return {
        "eer": equal_error_rate(genuine, impostor),
        "fmr_at_score_4": float(np.mean(impostor >= 4)),
        **alone,
    }


def _fused(trials: Sequence[Trials]) -> tuple[Array, Array]:
    random, sides = np.random.default_rng(0), []
    for side, draws in enumerate((GENUINE_DRAWS, IMPOSTOR_DRAWS)):
        drawn = []
        for trait in (each[side] for each in trials):
            chosen = random.integers(len(trait.scores), size=draws)
            drawn.append(replace(trait, scores=trait.scores[chosen], qualities=trait.qualities[chosen]))
        fused = samples.pipeline().fuser.fuse(drawn)
        if drawn[-1].trait == "voice":  # as in a gallery, where voice alone matches nobody who has a face
            fused[~(drawn[0].scores >= AGREEMENT_SCORE)] = -np.inf
        sides.append(np.where(np.isnan([trait.scores for trait in drawn]).all(axis=0), -np.inf, fused))
    return sides[0], sides[1]


@cache
def _trials(trait: str, condition: str = "") -> Trials:
    pipeline, pieces = samples.pipeline(), list[list[Array]]()
    for name in samples.SETS[trait]:
        items = half(trait, name)[: MOST_DEGRADED if condition else None]
        acquired = [
            scoring.acquire(pipeline, [_capture(trait, item, condition, seed)])
            for seed, item in enumerate(items)
        ]
        quality = np.array([each.quality if each else 0 for each in first_templates(acquired)])
        both = np.stack([scoring.score(pipeline, items, acquired).fused, np.minimum.outer(quality, quality)])
        pieces.append([both[:, mask] for mask in trial_masks(items)])
    curve = pipeline.curves(pipeline.matcher(trait))[""]
    return Trials(*(TraitScores(trait, curve, *np.hstack(side)) for side in zip(*pieces, strict=True)))


def _capture(trait: str, item: Item, condition: str, seed: int) -> Capture:
    (path,) = item.files.values()
    if not condition:
        return Capture(trait, path.read_bytes())
    return Capture(
        trait, Image(CONDITIONS[condition](decode_image(path.read_bytes()).grey, np.random.default_rng(seed)))
    )
