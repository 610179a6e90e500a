"""Networks that work on one trait's region."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.parts.learners.network import Metric, Network


class NoiseSuppression(Network):
    """A residual network that has learned to take grain and specks out of normalised regions."""

    name = "noise-suppression"
    epochs: PositiveInt = 4
    rate: PositiveFloat = 1e-2
    channels: PositiveInt = 8
    noise: PositiveFloat = 0.5
    """The strongest grain in training, in deviations of the region."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.denoiser import fit

        return fit(self, examples, training)


class Tokeniser(Metric):
    width: PositiveInt = 32
    """The values in a token."""
    shift: tuple[NonNegativeFloat, NonNegativeFloat] = (1.0, 1.0)
    degrees: NonNegativeFloat = 0.0
    """With `shift`, in pixels down and across: the deviations of the moves in training."""


class Mixer(Tokeniser):
    """An MLP-Mixer over the patches of a region that wraps round, such as an iris. It gives a token a patch."""

    name = "mlp-mixer"
    patch: tuple[PositiveInt, PositiveInt] = (16, 16)
    layers: PositiveInt = 2

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.mixer import fit

        return fit(self, examples, training)


class Autoencoder(Tokeniser):
    """A convolutional VAE. It gives the latent mean, a token for every 16 x 16 pixels."""

    name = "vae"
    channels: PositiveInt = 16
    divergence: float = Field(1e-3, ge=0)
    """The weight of the KL term."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.vae import fit

        return fit(self, examples, training)
