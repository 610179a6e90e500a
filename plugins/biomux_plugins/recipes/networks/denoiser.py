"""The noise-suppression network."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.networks.learning import exported, tensor, trained
from biomux_plugins.recipes.networks.options import DenoiserOptions

_BATCHES, _BATCH, _CROP = 25, 16, 24
_SPECKS, _SPECK_LEVEL = 0.02, 3.0


class Denoiser(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.noise = nn.Sequential(
            nn.Conv2d(1, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 1, 3, padding=1),
        )

    def forward(self, regions: Tensor) -> Tensor:
        cleaned: Tensor = regions - self.noise(regions[:, None])[:, 0]
        return cleaned


def fit(options: DenoiserOptions, examples: Examples, training: Training) -> Learned:
    regions = tensor(examples.stacked)

    def losses(network: Denoiser, random: np.random.Generator) -> Iterator[Tensor]:
        for _ in range(_BATCHES):
            top, left = (random.integers(max(side - _CROP, 0) + 1) for side in regions.shape[1:])
            clean = regions[
                random.integers(len(regions), size=_BATCH), top : top + _CROP, left : left + _CROP
            ]
            strength = torch.rand_like(clean[:, :1, :1])
            specks = (torch.rand_like(clean) < _SPECKS * strength) * _SPECK_LEVEL
            noisy = clean + torch.randn_like(clean) * (options.noise * strength + specks)
            yield nn.functional.mse_loss(network(noisy), clean)

    network, loss = trained(
        lambda: Denoiser(options.channels), losses, training, epochs=options.epochs, rate=options.rate
    )
    return Learned(graphs={"network": exported(network, examples.values[0])}, notes={"loss": loss})
