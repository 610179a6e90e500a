"""An ensemble of networks over the fused features."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import softmax

from biomux.sdk import Array, Classifier, Examples, Learned, Optimiser, State, Training, unit
from biomux_plugins.recipes.networks.options import Member

_TUNED = {
    "rate": (1e-3, 1e-2),
    "batch": (24, 100),
    "epochs": (10, 30),
    "units": (32, 128),
    "filters": (4, 16),
    "dropout": (0.05, 0.5),
    "width": (32, 128),
}


class Ensemble(Classifier):
    """Networks that vote on the training people. The embedding joins their last layers and their input."""

    name = "ensemble"
    members: tuple[Member, ...] = Field(default=("bilstm", "dcnn"), min_length=1)
    runs: PositiveInt = 8
    """The features are cut into this many runs: the time steps, and the parts of the input that are weighed."""
    with_input: bool = True
    tuner: Optimiser | None = None
    """Chooses the seven options after `weigher`, on training people who are set aside."""
    weigher: Optimiser | None = None
    """Chooses the weight of each network and each run, on the same people."""
    rate: PositiveFloat = 3e-3
    batch: PositiveInt = 100
    epochs: PositiveInt = 30
    units: PositiveInt = 128
    filters: PositiveInt = 16
    """In the first convolution. The second has twice as many and the third four times."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    width: PositiveInt = 64
    """Of each network's last layer."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.tuning import fit

        return fit(self, examples, training, len(_TUNED))

    def tuned(self, place: Array) -> Self:
        """With the options at a place in the unit cube, each on a logarithmic scale."""
        values = {
            name: type(low)(round(low * (high / low) ** float(share), 4))
            for (name, (low, high)), share in zip(_TUNED.items(), place, strict=True)
        }
        return self.model_copy(update=values)

    @property
    def piece_names(self) -> list[str]:
        return [*self.members, *(f"run_{at}" for at in range(self.runs * self.with_input))]

    def pieces(self, features: Array, layers: Mapping[str, Array]) -> dict[str, Array]:
        """Of the embedding, before they are weighed."""
        runs = np.array_split(unit(features), self.runs) if self.with_input else []
        return dict(zip(self.piece_names, [*map(unit, layers.values()), *runs], strict=True))

    def apply(self, value: Array, state: State) -> Array:
        layers = {
            name: output[: -state.arrays["classes"]] for name, output in self._outputs(value, state).items()
        }
        return np.concatenate(
            [piece * state.arrays[name] for name, piece in self.pieces(value, layers).items()]
        )

    def scores(self, value: Array, state: State) -> Array:
        votes = [
            softmax(output[-state.arrays["classes"] :]) for output in self._outputs(value, state).values()
        ]
        mean: Array = np.average(votes, axis=0, weights=[state.arrays[name] for name in self.members])
        return mean

    def _outputs(self, value: Array, state: State) -> dict[str, Array]:
        """Each network's last layer, followed by its logits."""
        return {
            name: state.models[name](value.reshape(1, -1).astype(np.float32))[0][0] for name in self.members
        }
