"""The calibration that turns a matcher's own similarity into -log10 of the false match rate."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from math import lgamma, log
from typing import Any

import numpy as np

from biomux.sdk.captures import Array

MAX_SCORE = 30.0


@dataclass(frozen=True)
class GenuineScores:
    """How the scores of true pairs spread, which sets a trait's weight in fusion.

    A share `failures` scores as strangers do. The rest follow a gamma distribution whose mean
    moves from `poor_mean` at quality 0 to `good_mean` at quality 1.
    """

    failures: float = 0.02
    shape: float = 3.0
    poor_mean: float = 4.0
    good_mean: float = 8.0

    def log_ratio(self, scores: Array, qualities: Array | float) -> Array:
        """The natural log of how much likelier each score is from a true pair than from strangers."""
        scores = np.maximum(scores, 1e-9)
        scale = (self.poor_mean + (self.good_mean - self.poor_mean) * qualities) / self.shape
        gamma = (
            (self.shape - 1) * np.log(scores / scale) - scores / scale - np.log(scale) - lgamma(self.shape)
        )
        strangers = log(log(10)) - scores * log(10)  # true of any calibrated score
        ratios: Array = np.logaddexp(log(self.failures), log(1 - self.failures) + gamma - strangers)
        return ratios


@dataclass(frozen=True)
class Curve:
    """Straight lines through (similarity, score) knots. The last line runs on."""

    name: str
    similarities: tuple[float, ...]
    scores: tuple[float, ...]
    measured_to: float = 0.0
    """Scores above this rest on extrapolation."""
    provisional: bool = False
    """True for an estimate that was not fitted on this matcher's output."""
    genuine: GenuineScores = GenuineScores()

    def __post_init__(self) -> None:
        knots = (self.similarities, self.scores)
        rising = all(low < high for values in knots for low, high in pairwise(values))
        if not rising or len(self.scores) < 2 or len(self.scores) != len(self.similarities):
            raise ValueError(f"curve {self.name!r} needs two or more knots that rise in both coordinates")

    def score(self, similarities: Array) -> Array:
        slope = (self.scores[-1] - self.scores[-2]) / (self.similarities[-1] - self.similarities[-2])
        beyond = np.maximum(similarities - self.similarities[-1], 0) * slope
        within = np.interp(similarities, self.similarities, self.scores)
        scores: Array = np.minimum(within + beyond, MAX_SCORE)
        return scores

    def similarity(self, scores: Array) -> Array:
        """The inverse of `score`."""
        slope = (self.similarities[-1] - self.similarities[-2]) / (self.scores[-1] - self.scores[-2])
        beyond = np.maximum(scores - self.scores[-1], 0) * slope
        similarities: Array = np.interp(scores, self.scores, self.similarities) + beyond
        return similarities


def curves_to_json(curves: Mapping[str, Curve]) -> str:
    """One line a condition."""
    lines = (f"  {json.dumps(condition)}: {json.dumps(asdict(curve))}" for condition, curve in curves.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def curves_from_json(text: str) -> dict[str, Curve]:
    return {condition: _curve(**fields) for condition, fields in json.loads(text).items()}


def _curve(similarities: list[float], scores: list[float], genuine: dict[str, float], **rest: Any) -> Curve:
    return Curve(
        similarities=tuple(similarities), scores=tuple(scores), genuine=GenuineScores(**genuine), **rest
    )
