"""Selectors that measure how each feature goes with the labels."""

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import entr
from scipy.stats import rankdata

from biomux.sdk import Array
from biomux_plugins.recipes.parts.selection.ranking import Ranker, class_means

_PLSA_ROUNDS = 20
_PATH_DECAY = 0.9


class Correlation(Ranker):
    """CFS: grows the subset that correlates most with the class and least within itself."""

    name = "cfs"

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        relevance = class_means(features, labels)[labels].std(axis=0)  # the correlation ratio
        correlations = np.abs(features.T @ features) / len(features)
        merits, overlap = np.zeros(len(relevance)), np.zeros(len(relevance))
        relevant = redundant = 0.0
        for size in range(1, min(self.keep, len(relevance)) + 1):
            worth = (relevant + relevance) / np.sqrt(size + 2 * (redundant + overlap))
            best = np.where(merits > 0, -np.inf, worth).argmax()
            merits[best] = 1 / size
            relevant, redundant = relevant + relevance[best], redundant + overlap[best]
            overlap += correlations[best]
        return merits


class ReliefF(Ranker):
    """Features that differ more from each other class's nearest examples than from the own class's."""

    name = "relieff"
    neighbours: PositiveInt = 20
    draws: PositiveInt = 200

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        scaled, counts = features / np.ptp(features, axis=0), np.bincount(labels)
        merits = np.zeros(features.shape[1])
        for row in random.permutation(len(features))[: self.draws]:
            differences, own = np.abs(scaled - scaled[row]), labels[row]
            distances = differences.sum(axis=1)
            distances[row] = np.inf
            order = np.lexsort((distances, labels))
            places = np.arange(len(order)) - (np.cumsum(counts) - counts)[labels[order]]
            near = order[(places < self.neighbours) & (order != row)]
            shares = np.where(
                labels[near] == own, -1, counts[labels[near]] / max(len(labels) - counts[own], 1)
            )
            merits += shares / np.bincount(labels[near])[labels[near]] @ differences[near]
        return merits


class MutualInformation(Ranker):
    """MutInfFS: the mutual information of the class and a histogram of the feature."""

    name = "mutinffs"
    bins: int = Field(6, ge=2)

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        codes = (rankdata(features, "min", axis=0) - 1).astype(int) * self.bins // len(features)
        return mutual_information(codes, labels)


def mutual_information(codes: Array, labels: Array) -> Array:
    """In nats, of the labels and each column of small whole numbers."""
    members = (labels == np.arange(labels.max() + 1)[:, None]) / len(labels)
    joint = np.array([members @ (codes == code) for code in range(codes.max() + 1)])
    apart = entr(joint.sum(axis=0)).sum(axis=0) + entr(joint.sum(axis=1)).sum(axis=0)
    information: Array = apart - entr(joint).sum(axis=(0, 1))
    return information


class InfiniteLatent(Ranker):
    """ILFS: sums all paths through a graph whose weights are the features' latent relevance."""

    name = "ilfs"
    tokens: int = Field(6, ge=2)

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        # A value's token says how much nearer it is to its own class than to the classes at large.
        means = class_means(features, labels)
        spreads = class_means((features - means[labels]) ** 2, labels)
        own = (features - means[labels]) ** 2 + spreads[labels]
        anyone = (features - means.mean(axis=0)) ** 2 + means.var(axis=0) + spreads.mean(axis=0)
        tokens = (anyone / (anyone + own + 1e-12) * self.tokens).astype(int).clip(max=self.tokens - 1)
        relevance = _relevance(np.array([(tokens == token).sum(axis=0) for token in range(self.tokens)]).T)
        # The graph is the outer product of the relevances, so (I - rA)^-1 - I is a geometric series.
        paths: Array = relevance * relevance.sum() / (relevance @ relevance) * _PATH_DECAY / (1 - _PATH_DECAY)
        return paths


def _relevance(counts: Array) -> Array:
    """PLSA of features x tokens with two topics: the share of the one that starts with the high tokens."""
    rising = np.arange(1.0, counts.shape[1] + 1)
    topics, mixes = np.array([rising, rising[::-1]]) / rising.sum(), np.full((len(counts), 2), 0.5)
    for _ in range(_PLSA_ROUNDS):
        surprise = counts / (mixes @ topics + 1e-12)
        mixes, topics = mixes * (surprise @ topics.T), topics * (mixes.T @ surprise)
        mixes, topics = (each / each.sum(axis=1, keepdims=True) for each in (mixes, topics))
    return mixes[:, 0]
