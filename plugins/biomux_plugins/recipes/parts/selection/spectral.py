"""Selectors that need no labels: they keep the features that follow the graph of nearest neighbours."""

import warnings

import numpy as np
from pydantic import PositiveInt
from scipy.linalg import eigh

from biomux.sdk import Array
from biomux_plugins.recipes.parts.selection.ranking import Ranker, affinities, laplacian


class LaplacianScore(Ranker):
    """Features that vary little between neighbours, for how much they vary in all."""

    name = "laplacian"
    neighbours: PositiveInt = 5

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        graph = affinities(features, self.neighbours)
        degrees = graph.sum(axis=1)
        centred = features - degrees @ features / degrees.sum()
        merits: Array = -(centred * (laplacian(graph) @ centred)).sum(axis=0) / (degrees @ centred**2)
        return merits


class MultiCluster(Ranker):
    """MCFS: the largest coefficients of sparse regressions onto the graph's eigenvectors."""

    name = "mcfs"
    neighbours: PositiveInt = 5
    eigenvectors: PositiveInt = 4

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        from sklearn.linear_model import Lars

        graph = affinities(features, self.neighbours).astype(np.float64)
        last = min(self.eigenvectors, len(graph) - 1)
        _, embedding = eigh(laplacian(graph), np.diag(graph.sum(axis=1) + 1e-9), subset_by_index=(1, last))
        embedding /= embedding.std(axis=0) + 1e-12
        each = min(-(-2 * self.keep // last), len(features) // 2)
        with warnings.catch_warnings(action="ignore"):  # about neighbouring features that are all but equal
            regression = Lars(n_nonzero_coefs=each, precompute=False, fit_path=False)
            coefficients = regression.fit(features.astype(np.float64), embedding).coef_
        correlations = np.abs(embedding.T @ features).max(axis=0) / len(features)
        # Where the regressions use fewer features than are wanted, the best correlated follow.
        merits: Array = np.abs(np.atleast_2d(coefficients)).max(axis=0) + 1e-9 * correlations
        return merits
