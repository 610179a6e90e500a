"""The optimisers that SI-MRFO is measured against."""

from collections.abc import Iterator

import numpy as np

from biomux.sdk import Array
from biomux_plugins.recipes.parts.optimisers.swarm import Swarm, SwarmOptimiser

_GAS_KINDS = 2
_HENRY, _PRESSURE, _ENTHALPY, _ROOM_KELVIN = 0.05, 100.0, 0.01, 298.15
_LEADING_SHARE = 0.1
_EAGLE_REACH, _EAGLE_TURNS, _EAGLE_RADIUS, _SWOOP = 2.0, 10.0, 1.5, 2.0


class HenryGas(SwarmOptimiser):
    """HGSO: gases drift to the best of their kind and, as they dissolve, to the best of all."""

    name = "hgso"

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        count = self.population
        kinds = np.arange(count) % _GAS_KINDS
        henry, enthalpy = (limit * random.random(_GAS_KINDS)[kinds] for limit in (_HENRY, _ENTHALPY))
        pressures = _PRESSURE * random.random(count)
        for progress in self.schedule:
            henry = henry * np.exp(-enthalpy * (np.exp(progress) - 1 / _ROOM_KELVIN))
            leaders = swarm.places[np.where(kinds[:, None] == kinds, swarm.costs, np.inf).argmin(axis=1)]
            contact = np.exp(-(swarm.lowest + 0.05) / (swarm.costs + 0.05))[:, None]
            first, second = random.choice([-1, 1], (count, 1)) * random.random((2, *swarm.places.shape))
            tried = swarm.places + first * contact * (leaders - swarm.places)
            tried += second * ((henry * pressures)[:, None] * swarm.best - swarm.places)
            worst = np.argsort(-swarm.costs)[: max(round(count * random.uniform(0.1, 0.2)), 1)]
            tried[worst] = random.random(tried[worst].shape)
            swarm.move(tried, forced=np.isin(np.arange(count), worst))
            yield


class Coots(SwarmOptimiser):
    """COOT: birds follow a leader, the bird ahead or their whim, and the leaders circle the best place."""

    name = "coot"

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        count, leading = self.population, int(np.ceil(_LEADING_SHARE * self.population))
        for progress in self.schedule:
            places, chiefs = swarm.places, np.argsort(swarm.costs)[:leading]
            leaders, is_chief = places[chiefs[np.arange(count) % leading]], np.isin(np.arange(count), chiefs)
            waves = random.random(places.shape) * np.cos(2 * np.pi * random.uniform(-1, 1, places.shape))
            whims = places + (1 - progress) * random.random(places.shape) * (
                random.random(places.shape) - places
            )
            led, chained = random.random((2, count, 1)) < 0.5
            tried = np.select(
                [is_chief[:, None], led, chained],
                [
                    swarm.best + (2 - progress) * waves * (swarm.best - places),
                    leaders + 2 * waves * (leaders - places),
                    (places + np.roll(places, 1, axis=0)) / 2,
                ],
                whims,
            )
            swarm.move(tried, forced=~is_chief)
            yield


class BaldEagles(SwarmOptimiser):
    """BES: eagles choose an area, search it in a spiral, and swoop."""

    name = "bes"

    def roam(self, swarm: Swarm, random: np.random.Generator) -> Iterator[None]:
        for _ in self.schedule:
            places = swarm.places
            swarm.move(
                swarm.best + _EAGLE_REACH * random.random(places.shape) * (places.mean(axis=0) - places)
            )
            places, angles = swarm.places, _EAGLE_TURNS * np.pi * random.random((self.population, 1))
            radii = angles + _EAGLE_RADIUS * random.random(angles.shape)
            swarm.move(
                places
                + _scaled(radii * np.cos(angles)) * (places - np.roll(places, -1, axis=0))
                + _scaled(radii * np.sin(angles)) * (places - places.mean(axis=0))
            )
            places = swarm.places
            swarm.move(
                random.random(places.shape) * swarm.best
                + _scaled(angles * np.sinh(angles)) * (places - _SWOOP * places.mean(axis=0))
                + _scaled(angles * np.cosh(angles)) * (places - _SWOOP * swarm.best)
            )
            yield


def _scaled(values: Array) -> Array:
    scaled: Array = values / np.abs(values).max()
    return scaled
