"""Selectors that need no labels: they learn the examples' clusters and the features' weights by turns."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.linalg import eigh

from biomux.sdk import Array
from biomux_plugins.recipes.parts.selection.ranking import (
    Ranker,
    affinities,
    laplacian,
    nearest,
    squared_distances,
)

_LASSO_ROUNDS = 30


class Alternating(Ranker):
    neighbours: PositiveInt = 5
    clusters: PositiveInt = 10
    rounds: PositiveInt = 5

    def smoothest(self, roughness: Array) -> Array:
        """The matrix's lowest eigenvectors, other than a constant one."""
        count, level = min(self.clusters, len(roughness) - 1), np.abs(roughness).sum(axis=1).max()
        vectors: Array = eigh(roughness + level / len(roughness), subset_by_index=(0, count - 1))[1]
        return vectors

    def sparse_projection(self, features: Array, roughness: Array, weights: Array, sparsity: float) -> Array:
        """One reweighting towards min tr(W'X'LXW) + sparsity * |W|_2,1 with W'X'XW = I.

        `weights` are the lengths of the last W's rows. It is solved among the examples, which are fewer.
        """
        weighted = features * (weights / weights.sum())
        inverse = np.linalg.inv(weighted @ features.T + 1e-3 * np.eye(len(features)))
        scale = np.trace(roughness) / len(roughness)
        projection: Array = weighted.T @ (inverse @ self.smoothest(roughness + sparsity * scale * inverse))
        return projection


class UnsupervisedDiscriminative(Alternating):
    """UDFS: a row-sparse projection under which each neighbourhood is most compact."""

    name = "udfs"
    sparsity: PositiveFloat = 0.1

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        near = nearest(squared_distances(features), self.neighbours)
        groups = np.column_stack([np.arange(len(features)), near])
        kernel = features @ features.T / features.shape[1]
        roughness = _scattered(_local_inverses(kernel, groups, 0.1), groups)
        weights = np.ones(features.shape[1])
        for _ in range(self.rounds):
            weights = np.linalg.norm(
                self.sparse_projection(features, roughness, weights, self.sparsity), axis=1
            )
        return weights


class AdaptiveStructure(Alternating):
    """FSASL: as UDFS, with a sparse global graph and a local one that are relearned from the projection."""

    name = "fsasl"
    sparsity: PositiveFloat = 0.1

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        weights, points = np.ones(features.shape[1]), features
        for _ in range(self.rounds):
            residual = np.eye(len(points)) - _sparse_codes(points)
            local = _probable_neighbours(points, self.neighbours)
            roughness = residual.T @ residual + laplacian((local + local.T) / 2)
            projection = self.sparse_projection(features, roughness, weights, self.sparsity)
            weights, points = np.linalg.norm(projection, axis=1), features @ projection
        return weights


class LocalLearning(Alternating):
    """LLCFS: the weights with which each example's neighbours best predict its cluster."""

    name = "llcfs"
    ridge: PositiveFloat = 10.0

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        weights = np.full(features.shape[1], 1 / features.shape[1])
        for _ in range(self.rounds):
            scaled = features * np.sqrt(weights)
            kernel, near = scaled @ scaled.T, nearest(squared_distances(scaled), self.neighbours)
            inverses = _local_inverses(kernel, near, self.ridge)
            offsets = np.take_along_axis(kernel, near, 1) - kernel[near[..., None], near[:, None]].mean(
                axis=1
            )
            residual = np.eye(len(features))
            np.put_along_axis(
                residual, near, -np.einsum("ik,ikl->il", offsets, inverses) - 1 / near.shape[1], 1
            )
            duals = inverses @ self.smoothest(residual.T @ residual)[near]
            powers = (features * (_scattered(duals @ duals.swapaxes(1, 2), near) @ features)).sum(axis=0)
            weights = weights * np.sqrt(powers.clip(1e-30))
            weights /= weights.sum()
        return weights


class DependenceGuided(Alternating):
    """DGUFS: the features that depend most (by HSIC) on clusters which follow the graph and those features."""

    name = "dgufs"
    graph_share: float = Field(0.9, ge=0, le=1)

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        from sklearn.cluster import KMeans

        graph = (affinities(features, self.neighbours) > 0) / self.neighbours
        chosen, means = (
            features,
            KMeans(min(self.clusters, len(features) // 2), random_state=random.integers(2**31)),
        )
        for _ in range(self.rounds):
            kernel = chosen @ chosen.T
            likeness = self.graph_share * graph + (1 - self.graph_share) * kernel / np.linalg.norm(kernel, 2)
            clusters = means.fit_predict(self.smoothest(-likeness))
            dependence: Array = np.square((clusters == np.unique(clusters)[:, None]) @ features).sum(axis=0)
            chosen = features[:, np.argsort(-dependence)[: self.keep]]
        return dependence


def _local_inverses(kernel: Array, groups: Array, ridge: float) -> Array:
    """H (H K H + ridge I)^-1 H for each row of indices, where H centres."""
    identity = np.eye(groups.shape[1])
    centring = identity - 1 / len(identity)
    local = centring @ kernel[groups[..., None], groups[:, None]] @ centring
    inverses: Array = centring @ np.linalg.inv(local + ridge * identity) @ centring
    return inverses


def _scattered(blocks: Array, groups: Array) -> Array:
    total = np.zeros((len(groups), len(groups)))
    np.add.at(total, (groups[..., None], groups[:, None]), blocks)
    return total


def _sparse_codes(points: Array) -> Array:
    """Each row as a sparse mix of the others: a lasso, by iterated soft thresholds."""
    kernel = (points @ points.T).astype(np.float32)
    kernel /= np.abs(kernel).sum(axis=1).max()
    codes, penalty = np.zeros_like(kernel), 0.1 * np.diag(kernel)[:, None]
    for _ in range(_LASSO_ROUNDS):
        codes += kernel - codes @ kernel
        codes -= codes.clip(-penalty, penalty)
        np.fill_diagonal(codes, 0)
    return codes


def _probable_neighbours(points: Array, count: int) -> Array:
    """Rows that add up to 1, falling linearly with squared distance to 0 at the first point beyond `count`."""
    distances = squared_distances(points)
    limits = np.take_along_axis(distances, nearest(distances, count + 1)[:, -1:], axis=1)
    closeness = (limits - distances).clip(0)
    shares: Array = closeness / (closeness.sum(axis=1, keepdims=True) + 1e-30)
    return shares
