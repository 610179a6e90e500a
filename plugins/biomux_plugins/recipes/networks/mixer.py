"""The MLP-Mixer."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.networks import triplets
from biomux_plugins.recipes.networks.learning import exported, tensor, trained
from biomux_plugins.recipes.networks.options import MixerOptions


def perceptron(width: int) -> nn.Sequential:
    """It starts at 0, so that a residual layer starts as the identity."""
    last = nn.Linear(2 * width, width, bias=False)
    nn.init.zeros_(last.weight)
    return nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), last)


class MixerLayer(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.before_tokens, self.across_tokens = nn.LayerNorm(width), perceptron(tokens)
        self.across_channels = nn.Sequential(nn.LayerNorm(width), perceptron(width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.across_tokens(self.before_tokens(tokens).transpose(1, 2)).transpose(1, 2)
        mixed: Tensor = tokens + self.across_channels(tokens)
        return mixed


class MixerNetwork(nn.Module):
    def __init__(self, options: MixerOptions, rows: int, columns: int) -> None:
        super().__init__()
        tokens = (rows // options.patch[0]) * (columns // options.patch[1])
        self.patches = nn.Conv2d(1, options.width, options.patch, options.patch, bias=False)
        self.layers = nn.Sequential(*(MixerLayer(tokens, options.width) for _ in range(options.layers)))

    def forward(self, regions: Tensor) -> Tensor:
        tokens: Tensor = self.layers(self.patches(regions[:, None]).flatten(2).transpose(1, 2))
        return tokens


def fit(options: MixerOptions, examples: Examples, training: Training) -> Learned:
    regions = tensor(examples.stacked)
    rows, columns = regions.shape[1:]

    def losses(network: MixerNetwork, random: np.random.Generator) -> Iterator[Tensor]:
        for _ in triplets.epoch(examples.labels):
            # Mirrored, negated or turned far round, an iris is somebody else's.
            people = triplets.mirrored(triplets.drawn(regions, examples.labels, random), 3)
            people = torch.stack([person.roll(int(random.integers(columns)), 2) for person in people])
            people = people * triplets.signs(len(people), 1, 1, 1)
            takes = triplets.moved(people.reshape(-1, 1, rows, columns), options.shift, options.degrees)
            yield triplets.loss(network(takes[:, 0]), options.margin)

    network, loss = trained(
        lambda: MixerNetwork(options, rows, columns),
        losses,
        training,
        epochs=options.epochs,
        rate=options.rate,
    )
    return Learned(graphs={"network": exported(network, examples.values[0])}, notes={"loss": loss})
