"""Optimisers of yes-or-no choices: a coordinate above a half means yes."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit

from biomux_plugins.recipes.parts.optimisers.swarm import Swarm, SwarmOptimiser

_FASTEST = 6.0  # a bit can still flip
_WALK_BITS = 4


class Bats(SwarmOptimiser):
    """The binary bat algorithm: a bit is set with the sigmoid of a velocity that is drawn to the best bat."""

    name = "bat"
    highest_frequency: PositiveFloat = 2.0
    fading: float = Field(0.9, gt=0, le=1)
    """What is left of a bat's loudness after each of its moves."""
    quickening: PositiveFloat = 0.9
    """How soon its pulse rate rises."""

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        count, bits = swarm.places.shape
        velocities, pulses = np.zeros((count, bits)), np.zeros(count)
        loudness, full_pulses = random.random((2, count)) + np.array([[1], [0]])
        for iteration in range(1, self.iterations + 1):
            best, frequencies = swarm.best.round(), random.uniform(0, self.highest_frequency, (count, 1))
            velocities = (velocities + frequencies * (best - swarm.places.round())).clip(-_FASTEST, _FASTEST)
            flown = random.random((count, bits)) < expit(velocities)
            walked = (best > 0) ^ (
                random.random((count, bits)) < loudness.mean() * _WALK_BITS / max(bits, 4 * _WALK_BITS)
            )
            tried = np.where((random.random(count) > pulses)[:, None], walked, flown)
            moved = swarm.move(tried.astype(float), random.random(count) < loudness)
            loudness[moved] *= self.fading
            pulses[moved] = full_pulses[moved] * (1 - np.exp(-self.quickening * iteration))
            yield


class Genetic(SwarmOptimiser):
    """A genetic algorithm: tournaments of two, uniform crossover and mutation. The fittest survives."""

    name = "genetic"
    mutations: PositiveFloat = 2.0
    """How many of a child's genes are flipped, on average."""

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        count, genes = swarm.places.shape
        for _ in self.schedule:
            one, other = random.integers(count, size=(2, 2, count))
            mothers, fathers = swarm.places[np.where(swarm.costs[one] < swarm.costs[other], one, other)]
            children = np.where(random.random((count, genes)) < 0.5, mothers, fathers)
            children = np.where(
                random.random((count, genes)) < self.mutations / genes, 1 - children, children
            )
            swarm.move(children, forced=np.arange(count) != swarm.costs.argmin())
            yield
