"""Block statistics of a bank of log-Gabor filters."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt
from scipy.fft import fft2, fftfreq, ifft2

from biomux.sdk import Array, State, Step
from biomux_plugins.recipes.parts.descriptors.blocks import block_means

_ANGULAR_OVERLAP = 1.3  # the orientations' spacing over a filter's angular sigma


class FilterBank(Step):
    scales: int = Field(5, ge=1, le=12)
    orientations: int = Field(6, ge=1, le=16)
    shortest: float = Field(3.0, ge=2)
    """The first scale's wavelength in pixels."""
    growth: float = Field(1.6, gt=1)
    bandwidth: float = Field(0.65, gt=0, lt=1)
    """Sigma over the centre frequency: 0.75 is one octave, 0.55 two."""

    def responses(self, picture: Array) -> Array:
        """Complex, filters x rows x columns, the orientations of one scale together."""
        bank = _bank(
            picture.shape, self.scales, self.orientations, self.shortest, self.growth, self.bandwidth
        )
        responses: Array = ifft2(fft2(picture.astype(np.float32)) * bank, overwrite_x=True)
        return responses


class LogGabor(FilterBank):
    """For each filter and block of a region: the response's amplitude, energy or entropy."""

    name = "log-gabor"
    blocks: tuple[PositiveInt, PositiveInt] = (8, 8)
    measures: tuple[Literal["amplitude", "energy", "entropy"], ...] = Field(("amplitude",), min_length=1)

    def apply(self, value: Array, state: State) -> Array:
        amplitudes = np.abs(self.responses((value - value.mean()) / (value.std() + 1e-6)))
        powers = amplitudes**2
        maps: dict[str, Callable[[], Array]] = {
            "amplitude": lambda: amplitudes,
            "energy": lambda: powers,
            "entropy": lambda: -powers * np.log(powers + 1e-12),
        }
        return np.array([block_means(maps[measure](), self.blocks) for measure in self.measures]).ravel()


@cache
def _bank(
    shape: tuple[int, int], scales: int, orientations: int, shortest: float, growth: float, bandwidth: float
) -> Array:
    frequencies = fftfreq(shape[1]) + 1j * fftfreq(shape[0])[:, None]
    wavelengths = shortest * growth ** np.arange(scales)[:, None, None]
    radial = np.exp(-0.5 * (np.log(np.abs(frequencies).clip(1e-12) * wavelengths) / np.log(bandwidth)) ** 2)
    spacing = np.pi / orientations
    strays = np.angle(frequencies * np.exp(-1j * spacing * np.arange(orientations)[:, None, None]))
    angular = np.exp(-0.5 * (strays * _ANGULAR_OVERLAP / spacing) ** 2)
    bank: Array = (radial[:, None] * angular).reshape(-1, *shape).astype(np.float32)
    return bank
