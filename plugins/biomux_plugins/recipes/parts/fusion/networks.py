"""Networks that fuse the traits' features."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.parts.learners.network import Metric


class Grff(Metric):
    """An LSTM over some traits' vectors and a GRU over the rest, joined by the fractional layer."""

    name = "grff"
    to_gru: tuple[str, ...] = ("fingerprint", "iris")
    lstm_units: PositiveInt = 200
    gru_units: PositiveInt = 100
    order: float = Field(0.5, gt=0, le=1)
    only: Literal["", "lstm", "gru"] = ""
    """For an ablation: this branch alone reads every trait."""
    rate: PositiveFloat = 3e-3

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.grff import fit

        return fit(self, examples, training)


class CrossAttention(Metric):
    """Stacked layers in which each trait's tokens attend to those of the others."""

    name = "cross-attention"
    layers: PositiveInt = 2
    heads: PositiveInt = 2

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.cross_attention import fit

        return fit(self, examples, training)
