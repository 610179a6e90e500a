"""The Hiking Optimisation Algorithm."""

from collections.abc import Callable

import numpy as np
from pydantic import PositiveInt

from biomux.sdk import Array, Optimiser, Search

_STEEPEST_DEGREES = 50
_SWEEP = (1.0, 3.0)
_LEAST_GAIN = 1e-6


class Hiking(Optimiser):
    """Hikers follow the best of them, at the pace that Tobler's function gives for a random slope."""

    name = "hiking"
    hikers: PositiveInt = 30
    iterations: PositiveInt = 100
    patience: PositiveInt = 10
    """It stops after this many iterations without a gain."""

    def minimise(
        self, cost: Callable[[Array], float], dimensions: int, random: np.random.Generator
    ) -> Search:
        places = random.random((self.hikers, dimensions))
        costs = np.array([cost(place) for place in places])
        history = [float(costs.min())]
        for _ in range(self.iterations):
            slopes = np.tan(np.radians(random.uniform(0, _STEEPEST_DEGREES, (self.hikers, 1))))
            paces = 6 * np.exp(-3.5 * np.abs(slopes + 0.05))
            pull = places[costs.argmin()] - random.uniform(*_SWEEP, (self.hikers, 1)) * places
            tried = (places + paces + random.random(places.shape) * pull).clip(0, 1)
            tried_costs = np.array([cost(place) for place in tried])
            better = tried_costs < costs
            places[better], costs[better] = tried[better], tried_costs[better]
            history.append(float(costs.min()))
            if len(history) > self.patience and history[-1 - self.patience] - history[-1] < _LEAST_GAIN:
                break
        return Search(places[costs.argmin()], history[1:])
