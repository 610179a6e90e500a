"""What the optimisers with a population share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field, PositiveInt

from biomux.sdk import Array, Optimiser, Search


class Swarm:
    """Places in the unit cube with their costs, and the best that any has had."""

    def __init__(self, cost: Callable[[Array], float], places: Array) -> None:
        self._cost = cost
        self.places, self.costs = places, np.full(len(places), np.inf)
        self.best, self.lowest = places[0].copy(), np.inf
        self.move(places)

    def move(self, tried: Array, allowed: Array | bool = True, *, forced: Array | bool = False) -> Array:
        """The allowed move if they gain by it, and the forced in any case. Returns who moved."""
        tried = tried.clip(0, 1)
        costs = np.array([self._cost(place) for place in tried])
        if costs.min() < self.lowest:
            self.best, self.lowest = tried[costs.argmin()], float(costs.min())
        moving: Array = (costs < self.costs) & allowed | forced
        self.places = np.where(moving[:, None], tried, self.places)
        self.costs = np.where(moving, costs, self.costs)
        return moving


class SwarmOptimiser(Optimiser):
    population: int = Field(default=10, ge=3)
    iterations: PositiveInt = 50

    @abstractmethod
    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        """Moves the swarm, and yields after each iteration."""

    @property
    def schedule(self) -> Array:
        """Each iteration's share of the way, rising to 1."""
        return np.arange(1, self.iterations + 1) / self.iterations

    def minimise(
        self, cost: Callable[[Array], float], dimensions: int, random: np.random.Generator
    ) -> Search:
        swarm = Swarm(cost, random.random((self.population, dimensions)))
        history = [swarm.lowest for _ in self.roam(swarm, random)]
        return Search(swarm.best, history)
