"""Steps that bring features to one scale."""

import numpy as np
from pydantic import Field, PositiveInt

from biomux.sdk import Array, Examples, Learned, State, Step, Training, unit
from biomux_plugins.recipes.parts.learners.classifiers import principal_axes


class Rescale(Step):
    def apply(self, value: Array, state: State) -> Array:
        scaled: Array = (value - state.arrays["offset"]) / state.arrays["scale"]
        return scaled


class Standardise(Rescale):
    """Gives each feature mean 0 and variance 1."""

    name = "standardise"
    floor: float = Field(0.1, gt=0)
    """No feature is divided by less than this share of the mean deviation."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        values = examples.stacked
        deviations = values.std(axis=0)
        return Learned(
            {"offset": values.mean(axis=0), "scale": deviations.clip(self.floor * deviations.mean() + 1e-12)}
        )


class MinMax(Rescale):
    """Maps each feature's range in training linearly onto 0 to 1."""

    name = "min-max"

    def fit(self, examples: Examples, training: Training) -> Learned:
        values = examples.stacked
        spans = np.ptp(values, axis=0)
        return Learned({"offset": values.min(axis=0), "scale": np.where(spans > 0, spans, 1)})


class UnitLength(Step):
    """Takes away the training mean, and scales to length 1."""

    name = "unit-length"

    def fit(self, examples: Examples, training: Training) -> Learned:
        return Learned({"mean": examples.stacked.mean(axis=0)})

    def apply(self, value: Array, state: State) -> Array:
        return unit(value - state.arrays["mean"]).reshape(value.shape)


class PrincipalComponents(Step):
    """Keeps the directions in which the training vectors vary most."""

    name = "principal-components"
    keep: PositiveInt = 64

    def fit(self, examples: Examples, training: Training) -> Learned:
        features = examples.matrix
        mean = features.mean(axis=0)
        return Learned({"mean": mean, "axes": principal_axes(features - mean)[1][: self.keep]})

    def apply(self, value: Array, state: State) -> Array:
        components: Array = state.arrays["axes"] @ (value.ravel() - state.arrays["mean"])
        return components
