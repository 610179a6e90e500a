"""Selectors that read the weights of a separating plane."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.optimize import linprog

from biomux.sdk import Array
from biomux_plugins.recipes.parts.selection.ranking import Ranker

_LINEARISATIONS = 4


class RecursiveElimination(Ranker):
    """SVM-RFE: drops the features with the smallest weights, fits again, and so on."""

    name = "svm-rfe"
    step: float = Field(0.2, gt=0, lt=1)
    """The share of all features that goes in each round."""

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        from sklearn.feature_selection import RFE
        from sklearn.svm import SVC

        keep = min(self.keep, features.shape[1])
        elimination = RFE(SVC(kernel="linear"), n_features_to_select=keep, step=self.step)
        rounds: Array = elimination.fit(features, labels).ranking_
        return -rounds


class Concave(Ranker):
    """FSV: planes with a concave penalty on their weights, by successive linear programs."""

    name = "fsv"
    examples: PositiveInt = 150
    planes: PositiveInt = 3
    """FSV parts two classes, so each plane parts a random half of the classes from the rest."""
    steepness: PositiveFloat = 5.0
    penalty: PositiveFloat = 0.01

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        merits = np.zeros(features.shape[1])
        for _ in range(self.planes):
            sides = np.where(random.permutation(labels.max() + 1)[labels] % 2, 1.0, -1.0)
            weights, pressures = _plane(features, sides, np.full(len(merits), self.penalty * self.steepness))
            used = np.flatnonzero(weights)  # a weight of 0 keeps the highest price, so it stays out
            for _ in range(_LINEARISATIONS):
                prices = self.penalty * self.steepness * np.exp(-self.steepness * np.abs(weights[used]))
                weights[used] = _plane(features[:, used], sides, prices)[0]
            # A plane has few weights. Of the other features, those nearest to entering it come first.
            merits += np.abs(weights) + 1e-3 * pressures
        return merits


def _plane(features: Array, sides: Array, prices: Array) -> tuple[Array, Array]:
    """The weights that minimise the mean hinge loss of each side plus prices . |w|, and the duals' pull on each."""
    signed = features * sides[:, None]
    costs = 1 / np.where(sides > 0, np.sum(sides > 0), np.sum(sides < 0))
    solution = linprog(
        np.concatenate([prices, prices, [0, 0], costs]),
        A_ub=-np.column_stack([signed, -signed, sides, -sides, np.eye(len(sides))]),
        b_ub=-np.ones(len(sides)),
        options={"presolve": False},
    )
    above, below = solution.x[: 2 * len(prices)].reshape(2, -1)
    return above - below, np.abs(solution.ineqlin.marginals @ signed)
