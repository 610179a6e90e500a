"""Block means of the phase of log-Gabor filters."""

import numpy as np
from pydantic import Field, PositiveInt

from biomux.sdk import Array, State
from biomux_plugins.recipes.parts.descriptors.blocks import block_means
from biomux_plugins.recipes.parts.descriptors.log_gabor import FilterBank


class LogGaborPhase(FilterBank):
    """For each filter and block: the cosine and sine of the response's phase, damped where it is faint."""

    name = "log-gabor-phase"
    scales: int = Field(1, ge=1, le=12)
    orientations: int = Field(1, ge=1, le=16)
    blocks: tuple[PositiveInt, PositiveInt] = (8, 32)

    def apply(self, value: Array, state: State) -> Array:
        responses = self.responses(value)
        phases = responses / (np.abs(responses) + np.abs(responses).mean() + 1e-12)
        return block_means(np.concatenate([phases.real, phases.imag]), self.blocks).ravel()
