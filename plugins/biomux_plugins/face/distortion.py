"""Estimates from the pixels how much a covering or a camera's fault would make strangers alike.

It rests on linear checks of how far each measure of appearance lies from an ordinary face's.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

import numpy as np

from biomux.sdk import Array, Template

TOLERATED_DEVIATIONS, MOST_DEVIATIONS = 0.75, 5.0
_MOST_STRENGTH = 1.25
_STEP = 0.002


@dataclass(frozen=True)
class DistortionCheck:
    usual: Array
    spread: Array
    weights: Array
    offsets: Array
    """With `weights`, a check for each kind of distortion, which gives 1 for a clear case of it."""
    excesses: Array
    """What a clear case of each kind adds to strangers' cosines."""

    @staticmethod
    def read(file: IO[bytes]) -> "DistortionCheck":
        with np.load(file) as stored:
            return DistortionCheck(**stored)

    def write(self, path: Path) -> None:
        np.savez_compressed(
            path, **{name: values.astype(np.float32) for name, values in asdict(self).items()}
        )

    def __call__(self, appearance: Array) -> float:
        """As a cosine, and 0 for an ordinary face."""
        strengths = self.weights @ departures(appearance, self.usual, self.spread) + self.offsets
        return float((strengths.clip(0, _MOST_STRENGTH) * self.excesses).max())


def departures(appearance: Array, usual: Array, spread: Array) -> Array:
    """How far each measure is above its ordinary range, then how far below."""
    deviations = np.clip((appearance - usual) / spread, -MOST_DEVIATIONS, MOST_DEVIATIONS)
    beyond: Array = np.maximum(np.concatenate([deviations, -deviations], axis=-1) - TOLERATED_DEVIATIONS, 0)
    return beyond


def packed(distortion: float) -> bytes:
    """As `Template.features`."""
    return bytes([min(round(distortion / _STEP), 255)])


def shared_distortion(probe: Template, references: Sequence[Template]) -> Array:
    """The lesser of each pair's. A template that stores none is taken to be as distorted as the other."""
    levels = np.array([each.features[0] if each.features else np.nan for each in (probe, *references)])
    shared: Array = np.nan_to_num(np.fmin(levels[0], levels[1:])) * _STEP
    return shared
