"""Manta ray foraging optimisation, plain and self-improved."""

from collections.abc import Iterator

import numpy as np

from biomux.sdk import Array
from biomux_plugins.recipes.parts.optimisers.swarm import Swarm, SwarmOptimiser

_SOMERSAULT = 2.0
_CHAOS_CONTROL = 0.0731
_BOUNDS_RATIO = 2.0
"""Equation 15 divides the upper bound by the lower, so it is worked on a cube from 1 to 2."""
_INERTIA = (0.4, 1.0)
_MUTATION, _CROSSOVER = 0.5, 0.9


class MantaRays(SwarmOptimiser):
    """MRFO: chain or cyclone foraging, then a somersault about the best place."""

    name = "mrfo"

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        for progress in self.schedule:
            draws = 1 - random.random(swarm.places.shape)
            anywhere = random.random(swarm.places.shape)
            roving = _cyclone(swarm.places, anywhere, draws, progress, random)
            swarm.move(_foraged(swarm, roving, draws, progress, random))
            swarm.move(swarm.places + _somersault(swarm, random))
            yield


class SelfImprovedMantaRays(SwarmOptimiser):
    """SI-MRFO: chaotic draws, a wider cyclone, an inertia that follows success, and mutation of rays that stall."""

    name = "si-mrfo"

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        draws = random.random(swarm.places.shape)
        for progress in self.schedule:
            draws = (draws / _CHAOS_CONTROL % 1).clip(1e-9)  # equation 13
            roving = _wide_cyclone(swarm.places, draws, progress, random)
            gained = swarm.move(_foraged(swarm, roving, draws, progress, random))
            leaps = swarm.places + np.interp(gained.mean(), (0, 1), _INERTIA) * _somersault(swarm, random)
            swarm.move(np.where(gained[:, None], leaps, _mutants(swarm, random)))
            yield


def _foraged(
    swarm: Swarm, roving: Array, draws: Array, progress: float, random: np.random.Generator
) -> Array:
    """Half of the rays form a chain. The others spiral, more and more of them about the best place."""
    places, best = swarm.places, swarm.best
    pull = 2 * draws * np.sqrt(-np.log(draws))
    chain = places + draws * (_ahead(places, best) - places) + pull * (best - places)
    chained, late = random.random((2, len(places), 1))
    spiral = np.where(late < progress, _cyclone(places, best, draws, progress, random), roving)
    return np.where(chained < 0.5, chain, spiral)


def _cyclone(
    places: Array, centre: Array, draws: Array, progress: float, random: np.random.Generator
) -> Array:
    turns = random.random((len(places), 1))
    swing = 2 * np.exp(turns * (1 - progress)) * np.sin(2 * np.pi * turns)
    spiral: Array = centre + draws * (_ahead(places, centre) - places) + swing * (centre - places)
    return spiral


def _wide_cyclone(places: Array, draws: Array, progress: float, random: np.random.Generator) -> Array:
    """Equation 15."""
    places, anywhere = places + 1, random.random(places.shape) + 1
    swing = random.random((len(places), 1)) * _BOUNDS_RATIO ** (1 + 1 / (1 + progress))
    summed: Array = anywhere + (swing + draws) * (anywhere - places) + draws * _ahead(places, anywhere)
    return summed / 2 - 1


def _ahead(places: Array, leader: Array) -> Array:
    return np.vstack([np.atleast_2d(leader)[:1], places[:-1]])


def _somersault(swarm: Swarm, random: np.random.Generator) -> Array:
    towards, away = random.random((2, len(swarm.places), 1))
    leap: Array = _SOMERSAULT * (towards * swarm.best - away * swarm.places)
    return leap


def _mutants(swarm: Swarm, random: np.random.Generator) -> Array:
    """As in differential evolution: the best place plus the difference of two others."""
    order = random.permutation(swarm.places)
    donors = swarm.best + _MUTATION * (order - np.roll(order, 1, axis=0))
    return np.where(random.random(order.shape) < _CROSSOVER, donors, swarm.places)
