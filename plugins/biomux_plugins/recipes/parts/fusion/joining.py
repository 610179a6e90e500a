"""Steps that join or weigh the traits' features."""

from collections.abc import Mapping

import numpy as np
from pydantic import PositiveInt

from biomux.sdk import Array, Examples, Learned, Optimiser, State, Step, Training


class Concatenate(Step):
    """Lays the traits' features end to end."""

    name = "concatenate"

    def apply(self, value: Mapping[str, Array], state: State) -> Array:
        return np.concatenate([features.ravel() for features in value.values()])


class Weigh(Step):
    """Multiplies each trait's features by the weight with which the cosine best tells training pairs apart."""

    name = "weigh"
    optimiser: Optimiser
    takes: PositiveInt = 240
    """The pairs among this many examples are the trials."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        random, traits = training.random(), list(examples.values[0])
        people = random.permutation(examples.labels.max() + 1)
        chosen = np.argsort(people[examples.labels], kind="stable")[: self.takes]
        first, second = np.triu_indices(len(chosen), 1)
        same = examples.labels[chosen[first]] == examples.labels[chosen[second]]
        features = [np.array([examples.values[at][trait].ravel() for at in chosen]) for trait in traits]
        products = np.array([each @ each.T for each in features])
        pairs, powers = products[:, first, second], np.einsum("tii->ti", products)

        def cost(weights: Array) -> float:
            squares = (weights**2).astype(np.float32)
            lengths = np.sqrt(squares @ powers) + 1e-12
            cosines = squares @ pairs / (lengths[first] * lengths[second])
            return _half_total_error(cosines[same], cosines[~same])

        best, history = self.optimiser.minimise(cost, len(traits), random)
        weights = dict(zip(traits, (best / best.max()).astype(np.float32), strict=True))
        notes = {"weights": {trait: round(float(weight), 3) for trait, weight in weights.items()}}
        return Learned(weights, notes=notes | {"iterations": len(history), "error": round(history[-1], 4)})

    def apply(self, value: Mapping[str, Array], state: State) -> dict[str, Array]:
        return {trait: features * state.arrays[trait] for trait, features in value.items()}


def _half_total_error(genuine: Array, impostor: Array) -> float:
    """The mean of FAR and FRR, each counted softly, so that weights with no errors still differ."""
    spreads = genuine.std() + 1e-6, impostor.std() + 1e-6
    threshold = (genuine.mean() * spreads[1] + impostor.mean() * spreads[0]) / sum(spreads)
    softness = spreads[1] / 2
    rejected, accepted = np.tanh((threshold - genuine) / softness), np.tanh((impostor - threshold) / softness)
    return float(2 + rejected.mean() + accepted.mean()) / 4
