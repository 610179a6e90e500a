"""The statistics of shapes: alignment, the trimmed mean, and the modes of variation."""

from typing import NamedTuple

import numpy as np
from scipy.stats import trim_mean

from biomux.sdk import Array
from biomux_plugins.recipes.parts.learners.classifiers import principal_axes

POINTS = 68
EYES = np.arange(36, 48).reshape(2, 6)
"""Each from its corner on the picture's left, over the upper lid and back along the lower."""
_PROCRUSTES_ROUNDS = 4
_LIMIT_IN_DEVIATIONS = 3.0
_TENT_PEAK, _TENT_STEPS = 0.37, 20


class Pose(NamedTuple):
    """A turn with a scaling, then a shift. It takes the model's frame to a picture."""

    turn: Array
    shift: Array

    @staticmethod
    def between(model: Array, shapes: Array) -> "Pose":
        """The least-squares fit of a centred shape to each of `shapes`."""
        return Pose(
            (shapes @ model.conj() / np.vdot(model, model))[..., None], shapes.mean(-1, keepdims=True)
        )

    def to_picture(self, shapes: Array) -> Array:
        placed: Array = shapes * self.turn + self.shift
        return placed

    def to_model(self, shapes: Array) -> Array:
        aligned: Array = (shapes - self.shift) / self.turn
        return aligned


class ShapeModel(NamedTuple):
    mean: Array
    """Centred, with a root mean square of 1."""
    modes: Array
    deviations: Array

    @staticmethod
    def of(shapes: Array, modes: int, trimmed: float) -> "ShapeModel":
        """Generalised Procrustes analysis about a mean that leaves out a share of each tail, then PCA."""
        mean = _normalised(shapes.mean(axis=0))
        for _ in range(_PROCRUSTES_ROUNDS):
            aligned = Pose.between(mean, shapes).to_model(shapes)
            mean = _normalised(trim_mean(flat(aligned), trimmed).view(complex))
        offsets = flat(Pose.between(mean, shapes).to_model(shapes) - mean)
        variances, axes = principal_axes(offsets / np.sqrt(len(shapes) - 1))
        return ShapeModel(mean, axes[:modes], np.sqrt(variances[:modes]))

    def parameters(self, shapes: Array) -> Array:
        """Along each mode, in deviations."""
        offsets = flat(Pose.between(self.mean, shapes).to_model(shapes) - self.mean)
        parameters: Array = offsets @ self.modes.T / self.deviations
        return parameters

    def constrained(self, shapes: Array) -> Array:
        """The nearest shapes that a face can have."""
        allowed = self.parameters(shapes).clip(-_LIMIT_IN_DEVIATIONS, _LIMIT_IN_DEVIATIONS) * self.deviations
        return Pose.between(self.mean, shapes).to_picture(self.mean + (allowed @ self.modes).view(complex))


def skew_tent(start: float) -> float:
    """Where the chaotic map of the paper's equation 3 takes a number between 0 and 1."""
    for _ in range(_TENT_STEPS):
        start = start / _TENT_PEAK if start < _TENT_PEAK else (1 - start) / (1 - _TENT_PEAK)
    return start


def eye_aspect_ratios(shape: Array) -> Array:
    """Of each eye: the mean gap between its lids, over its width."""
    eyes = shape[EYES]
    gaps = np.abs(eyes[:, [1, 2]] - eyes[:, [5, 4]]).mean(axis=1)
    ratios: Array = gaps / np.abs(eyes[:, 0] - eyes[:, 3])
    return ratios


def landmark_error(found: Array, true: Array) -> float:
    """The mean distance, as a share of that between the eyes' outer corners."""
    return float(np.abs(found - true).mean() / abs(true[EYES[0, 0]] - true[EYES[1, 3]]))


def flat(shapes: Array) -> Array:
    """x and y in turn."""
    return np.ascontiguousarray(shapes, complex).view(float)


def _normalised(shape: Array) -> Array:
    centred: Array = (shape - shape.mean()) / shape.std()
    return centred
