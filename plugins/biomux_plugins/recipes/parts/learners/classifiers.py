"""Classifiers. scikit-learn fits them, and NumPy alone runs them."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from biomux.sdk import Array, Classifier, Examples, Learned, State, Training
from biomux_plugins.recipes.parts.selection.ranking import class_means


class RegularisedLda(Classifier):
    """Linear discriminant analysis with a shrunk covariance. The embedding is the whitened vector."""

    name = "rlda"
    shrinkage: float = Field(0.5, gt=0, le=1)
    """The identity's share of the covariance within a class."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        features = examples.matrix
        means = class_means(features, examples.labels)
        within = (features - means[examples.labels]) / np.float32(np.sqrt(len(features)))
        variances, axes = principal_axes(within)
        floor = self.shrinkage * variances.sum() / features.shape[1] + 1e-12
        damping = 1 - np.sqrt(floor / ((1 - self.shrinkage) * variances + floor))
        arrays = {"mean": features.mean(axis=0), "axes": axes, "damping": damping.astype(np.float32)}
        return Learned(arrays | {"centres": _whitened(means, arrays)})

    def apply(self, value: Array, state: State) -> Array:
        return _whitened(value.ravel(), dict(state.arrays))

    def scores(self, value: Array, state: State) -> Array:
        scores: Array = -np.square(state.arrays["centres"] - self.apply(value, state)).sum(axis=1)
        return scores


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """The eigenvalues of rows' * rows that are above 0, falling, and their axes as rows."""
    wide = len(rows) < rows.shape[1]
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]
    axes = vectors[:, kept].T
    return values[kept], axes @ rows / np.sqrt(values[kept, None]) if wide else axes


def _whitened(values: Array, arrays: dict[str, Array]) -> Array:
    centred = values - arrays["mean"]
    whitened: Array = centred - (centred @ arrays["axes"].T * arrays["damping"]) @ arrays["axes"]
    return whitened


class NearestNeighbours(Classifier):
    """Votes of the nearest training vectors, which the bundle then holds. The embedding is the vector."""

    name = "knn"
    neighbours: PositiveInt = 3
    distance: Literal["euclidean", "cosine", "correlation", "spearman"] = "cosine"

    def fit(self, examples: Examples, training: Training) -> Learned:
        return Learned({"vectors": self._ranked(examples.matrix), "labels": examples.labels})

    def apply(self, value: Array, state: State) -> Array:
        return value

    def scores(self, value: Array, state: State) -> Array:
        metric = "correlation" if self.distance == "spearman" else self.distance
        distances = cdist(self._ranked(value.reshape(1, -1)), state.arrays["vectors"], metric)[0]
        nearest, labels = np.argsort(distances)[: self.neighbours], state.arrays["labels"]
        return np.bincount(labels[nearest], 1 / (distances[nearest] ** 2 + 1e-12), labels.max() + 1)

    def _ranked(self, rows: Array) -> Array:
        return rankdata(rows, axis=1).astype(np.float32) if self.distance == "spearman" else rows


class SupportVectors(Classifier):
    """Linear support vector machines, one for each pair of classes."""

    name = "svm"
    cost: PositiveFloat = 1.0

    def fit(self, examples: Examples, training: Training) -> Learned:
        from sklearn.svm import SVC

        features = examples.matrix
        machine = SVC(C=self.cost, kernel="precomputed").fit(features @ features.T, examples.labels)
        sign = -1 if len(machine.classes_) == 2 else 1  # scikit-learn turns a lone machine round
        return Learned(
            {
                "vectors": features[machine.support_],
                "duals": sign * machine.dual_coef_,
                "offsets": sign * machine.intercept_,
                "starts": np.cumsum(machine.n_support_) - machine.n_support_,
            }
        )

    def scores(self, value: Array, state: State) -> Array:
        """The duels that each class wins; their margins break ties."""
        arrays = state.arrays
        # [i, j]: what the vectors of class j add against the i-th of the other classes.
        sums = np.add.reduceat(
            arrays["duals"] * (arrays["vectors"] @ value.ravel()), arrays["starts"], axis=1
        )
        count = len(arrays["starts"])
        first, second = np.triu_indices(count, 1)
        margins = np.zeros((count, count))
        margins[first, second] = sums[second - 1, first] + sums[first, second] + arrays["offsets"]
        margins -= margins.T
        scores: Array = (margins > 0).sum(axis=1) + np.tanh(margins.mean(axis=1)) / 2
        return scores


class Softmax(Classifier):
    """A softmax layer. The embedding is its input."""

    name = "softmax"
    cost: PositiveFloat = 100.0

    def fit(self, examples: Examples, training: Training) -> Learned:
        from sklearn.linear_model import LogisticRegression

        layer = LogisticRegression(C=self.cost, max_iter=300).fit(examples.matrix, examples.labels)
        missing = len(layer.classes_) - len(layer.coef_)  # two classes share one row
        return Learned(
            {
                "weights": np.pad(layer.coef_, ((missing, 0), (0, 0))),
                "offsets": np.pad(layer.intercept_, (missing, 0)),
            }
        )

    def apply(self, value: Array, state: State) -> Array:
        return value

    def scores(self, value: Array, state: State) -> Array:
        logits: Array = state.arrays["weights"] @ value.ravel() + state.arrays["offsets"]
        return logits
