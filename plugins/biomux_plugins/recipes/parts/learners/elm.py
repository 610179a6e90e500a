"""The extreme learning machine."""

from collections.abc import Mapping

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.linalg import solve
from scipy.sparse import csr_array
from scipy.special import expit

from biomux.sdk import Array, Classifier, Examples, Learned, State, Training


class ExtremeLearning(Classifier):
    """A random sigmoid layer, and outputs solved by least squares. The embedding is the layer, centred."""

    name = "elm"
    neurons: PositiveInt = 5000
    inputs: PositiveInt = 32
    """How many features each neuron sees. With all of them, the weights would fill hundreds of megabytes."""
    ridge: PositiveFloat = 0.1
    """As a share of an example's squared length in the layer. Near 0 it gives the pseudo-inverse."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        features, random, shape = examples.matrix, training.random(), (self.neurons, self.inputs)
        spread = np.sqrt(self.inputs * np.square(features).mean()) + 1e-12
        arrays = {
            "sources": random.integers(features.shape[1], size=shape, dtype=np.int32),
            "weights": (random.standard_normal(shape) / spread).astype(np.float32),
            "biases": random.uniform(-1, 1, self.neurons).astype(np.float32),
        }
        hidden = _layer(features, arrays).astype(float)
        centre = hidden.mean(axis=0)
        hidden -= centre
        products = hidden @ hidden.T
        products += self.ridge * products.diagonal().mean() * np.eye(len(hidden))
        targets = np.eye(examples.labels.max() + 1)[examples.labels]
        outputs = hidden.T @ solve(products, targets, assume_a="pos")
        return Learned(arrays | {"centre": centre.astype(np.float32), "outputs": outputs.astype(np.float32)})

    def apply(self, value: Array, state: State) -> Array:
        centred: Array = _layer(value.ravel(), state.arrays) - state.arrays["centre"]
        return centred

    def scores(self, value: Array, state: State) -> Array:
        scores: Array = self.apply(value, state) @ state.arrays["outputs"]
        return scores


def _layer(features: Array, arrays: Mapping[str, Array]) -> Array:
    sources = arrays["sources"]
    starts = np.arange(0, sources.size + 1, sources.shape[1], dtype=np.int32)
    weights = csr_array(
        (arrays["weights"].ravel(), sources.ravel(), starts), (len(sources), features.shape[-1])
    )
    active: Array = expit((weights @ features.T).T + arrays["biases"])
    return active
