"""Selection by trial: an optimiser proposes subsets, and a classifier is trained on each."""

from functools import cache

import numpy as np
from pydantic import Field, PositiveInt

from biomux.sdk import Array, Classifier, Examples, Optimiser, Selector, State, Training
from biomux_plugins.recipes.separation import overlap


class Wrapper(Selector):
    """Keeps the runs of features with which a classifier best verifies examples that are set aside."""

    name = "wrapper"
    optimiser: Optimiser
    classifier: Classifier
    """One that is no network."""
    runs: int = Field(64, ge=2)
    """Neighbouring features are kept or dropped together, as a short search can't settle thousands of bits."""
    people: PositiveInt = 150
    """The trials are among at most this many."""

    def choose(self, features: Array, labels: Array, training: Training) -> Array:
        random, runs = training.random(), min(self.runs, features.shape[1])
        run_of = np.arange(features.shape[1]) * runs // features.shape[1]
        rows = random.permutation(np.flatnonzero((labels < self.people) & (np.bincount(labels)[labels] > 1)))
        _, firsts, owners = np.unique(labels[rows], return_index=True, return_inverse=True)
        aside, learning = features[rows[firsts]], np.delete(features[rows], firsts, axis=0)
        own = np.eye(len(aside), dtype=bool)

        @cache
        def error(chosen: tuple[bool, ...]) -> float:
            if not any(chosen):
                return np.inf
            kept = np.array(chosen)[run_of]
            examples = Examples(list(learning.compress(kept, axis=1)), np.delete(owners, firsts))
            state = State(self.classifier.fit(examples, training).arrays)
            scores = np.array(
                [self.classifier.scores(value, state) for value in aside.compress(kept, axis=1)]
            )
            return overlap(scores[own], scores[~own])

        best = self.optimiser.minimise(lambda place: error(tuple(place > 0.5)), runs, random).best
        return np.flatnonzero((best > 0.5)[run_of])
