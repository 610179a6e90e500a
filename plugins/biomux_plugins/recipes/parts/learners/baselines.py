"""A random forest and Gaussian mixtures. scikit-learn fits them, and NumPy alone runs them."""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import logsumexp

from biomux.sdk import Array, Classifier, Examples, Learned, State, Training


class RandomForest(Classifier):
    """Each class's share of the votes of trees that are grown until their leaves are pure."""

    name = "random-forest"
    trees: PositiveInt = 200

    def fit(self, examples: Examples, training: Training) -> Learned:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(self.trees, random_state=training.seed).fit(
            examples.matrix, examples.labels
        )
        trees = [each.tree_ for each in forest.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        children = np.hstack([[tree.children_left, tree.children_right] for tree in trees])
        return Learned(
            {
                "roots": roots,
                "children": np.where(children < 0, np.arange(sizes.sum()), children + roots.repeat(sizes)),
                "features": np.concatenate([tree.feature for tree in trees]).clip(0),
                "thresholds": np.concatenate([tree.threshold for tree in trees]),
                "votes": np.concatenate([tree.value[:, 0].argmax(axis=1) for tree in trees]),
                "extent": np.array([max(tree.max_depth for tree in trees), forest.n_classes_]),
            }
        )

    def scores(self, value: Array, state: State) -> Array:
        arrays = state.arrays
        nodes, (depth, classes) = arrays["roots"], arrays["extent"]
        for _ in range(depth):  # a leaf is its own child
            right = value.ravel()[arrays["features"][nodes]] > arrays["thresholds"][nodes]
            nodes = arrays["children"][right.astype(int), nodes]
        return np.bincount(arrays["votes"][nodes], minlength=classes) / len(nodes)


class Mixtures(Classifier):
    """The log likelihood, for each feature, under each class's mixture of diagonal Gaussians."""

    name = "gmm"
    components: PositiveInt = 2
    floor: PositiveFloat = 0.5
    """This share of the features' mean variance is added to every variance."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from sklearn.mixture import GaussianMixture

        features, counts = examples.matrix.astype(float), np.bincount(examples.labels)
        mixtures = [
            GaussianMixture(
                min(self.components, counts.min()),
                covariance_type="diag",
                reg_covar=self.floor * features.var(axis=0).mean(),
                random_state=training.seed,
            ).fit(features[examples.labels == label].repeat(2, axis=0))  # it refuses a lone example
            for label in range(len(counts))
        ]
        return Learned(
            {
                name: np.array([getattr(each, f"{name}_") for each in mixtures])
                for name in ("weights", "means", "covariances")
            }
        )

    def scores(self, value: Array, state: State) -> Array:
        arrays = state.arrays
        misfits = np.square(value.ravel() - arrays["means"]) / arrays["covariances"] + np.log(
            arrays["covariances"]
        )
        likelihoods: Array = logsumexp(-misfits.sum(axis=2) / 2, axis=1, b=arrays["weights"])
        return likelihoods / value.size
