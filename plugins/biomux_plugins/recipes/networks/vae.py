"""The variational autoencoder."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.networks import triplets
from biomux_plugins.recipes.networks.learning import exported, tensor, trained
from biomux_plugins.recipes.networks.options import VaeOptions

_CELL = 16
_NEW_FINGER_SHIFT, _NEW_FINGER_DEGREES = 0.06, 12.0  # the shift is a share of the side


class Vae(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *_layer(nn.Conv2d(1, channels, 6, 2, 2), channels),
            nn.AvgPool2d(2),
            *_layer(nn.Conv2d(channels, 2 * channels, 4, 2, 1), 2 * channels),
        )
        self.means = nn.Sequential(
            nn.Conv2d(2 * channels, width, 4, 2, 1), nn.BatchNorm2d(width, affine=False)
        )
        self.log_variances = nn.Conv2d(2 * channels, width, 4, 2, 1)
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(width, 2 * channels, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(2 * channels, (_CELL // 2) ** 2, 1),
            nn.PixelShuffle(_CELL // 2),
        )

    def latent(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log of the variance."""
        maps = self.encoder(regions)
        return self.means(maps), self.log_variances(maps)

    def forward(self, regions: Tensor) -> Tensor:
        return self.latent(regions[:, None])[0].flatten(2).transpose(1, 2)


def _layer(convolution: nn.Module, channels: int) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(channels), nn.ReLU()]


def fit(options: VaeOptions, examples: Examples, training: Training) -> Learned:
    regions = tensor(examples.stacked)
    far = _NEW_FINGER_SHIFT * regions.shape[1]

    def losses(network: Vae, random: np.random.Generator) -> Iterator[Tensor]:
        for _ in triplets.epoch(examples.labels):
            # Mirrored, or moved far from its core, a finger is somebody else's.
            people = triplets.mirrored(triplets.drawn(regions, examples.labels, random), 3)
            people = triplets.moved(people, (far, far), _NEW_FINGER_DEGREES)
            takes = triplets.moved(people.flatten(0, 1)[:, None], options.shift, options.degrees)
            mean, log_variance = network.latent(takes)
            rebuilt = network.decoder(mean + torch.exp(log_variance / 2) * torch.randn_like(mean))
            divergence = (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2
            error = nn.functional.mse_loss(rebuilt, takes)
            yield error + options.divergence * divergence + triplets.loss(mean, options.margin)

    network, loss = trained(
        lambda: Vae(options.channels, options.width),
        losses,
        training,
        epochs=options.epochs,
        rate=options.rate,
    )
    with torch.no_grad():
        some = regions[:256, None]
        error = nn.functional.mse_loss(network.decoder(network.latent(some)[0]), some).sqrt().item()
    notes = {"loss": loss, "reconstruction_rmse": round(error, 3)}
    return Learned(graphs={"network": exported(network, examples.values[0])}, notes=notes)
