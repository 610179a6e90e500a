"""What the selectors that rank features share."""

from abc import abstractmethod

import numpy as np
from pydantic import PositiveInt

from biomux.sdk import Array, Selector, Training


class Ranker(Selector):
    keep: PositiveInt = 600
    examples: PositiveInt = 600
    """It looks at whole classes, up to this many examples: most rankers are quadratic in them, or worse."""

    @abstractmethod
    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        """One for each standardised column, higher for better."""

    def choose(self, features: Array, labels: Array, training: Training) -> Array:
        random = training.random()
        rows = np.argsort(random.permutation(labels.max() + 1)[labels], kind="stable")[: self.examples]
        features, labels = features[rows], np.unique(labels[rows], return_inverse=True)[1]
        deviations = features.std(axis=0)
        varying = np.flatnonzero(deviations > 1e-6 * deviations.max())
        standard = (features - features.mean(axis=0))[:, varying] / deviations[varying]
        return varying[np.argsort(-self.merits(standard, labels, random), kind="stable")[: self.keep]]


def class_means(features: Array, labels: Array) -> Array:
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(features.dtype)
    means: Array = members @ features / members.sum(axis=1, keepdims=True)
    return means


def squared_distances(features: Array) -> Array:
    """Between rows. A row is infinitely far from itself."""
    products = features @ features.T
    distances: Array = (np.diag(products)[:, None] + np.diag(products) - 2 * products).clip(0)
    np.fill_diagonal(distances, np.inf)
    return distances


def nearest(distances: Array, count: int) -> Array:
    return np.argsort(distances, axis=1)[:, : min(count, len(distances) - 1)]


def affinities(features: Array, neighbours: int) -> Array:
    """The symmetric graph of nearest neighbours, weighted by a heat kernel."""
    distances = squared_distances(features)
    near = nearest(distances, neighbours)
    lengths = np.take_along_axis(distances, near, axis=1)
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, near, np.exp(-lengths / (lengths.mean() + 1e-12)), axis=1)
    symmetric: Array = np.maximum(graph, graph.T)
    return symmetric


def laplacian(graph: Array) -> Array:
    matrix: Array = np.diag(graph.sum(axis=1)) - graph
    return matrix


def kuncheva_index(subsets: list[Array], features: int) -> float:
    """The mean overlap of subsets of one size, beyond chance: 1 if they are the same, about 0 if random."""
    size = len(subsets[0])
    chance = size**2 / features
    overlaps = [len(np.intersect1d(one, other)) for at, one in enumerate(subsets) for other in subsets[:at]]
    return float((np.mean(overlaps) - chance) / (size - chance))
