"""The cross-attention transformer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.networks import triplets
from biomux_plugins.recipes.networks.learning import exported, trained
from biomux_plugins.recipes.networks.mixer import perceptron
from biomux_plugins.recipes.networks.options import CrossAttentionOptions


class Attend(nn.Module):
    """One trait's tokens ask; the other traits' tokens answer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        nn.init.zeros_(self.out.weight)
        self.feed_forward = perceptron(width)

    def forward(self, own: Tensor, others: Tensor) -> Tensor:
        parts = (self.query(own), self.key(others), self.value(others))
        query, key, value = (each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in parts)
        answer = nn.functional.scaled_dot_product_attention(query, key, value)
        own = own + self.out(answer.transpose(1, 2).flatten(2))
        refined: Tensor = own + self.feed_forward(own)
        return refined


class Transformer(nn.Module):
    def __init__(self, options: CrossAttentionOptions, traits: Sequence[Tensor]) -> None:
        super().__init__()
        self.scales = [1 / tokens.std().item() for tokens in traits]
        self.gains = nn.ParameterList(torch.ones(tokens.shape[1], 1) for tokens in traits)
        self.layers = nn.ModuleList(
            Attend(traits[0].shape[2], options.heads) for _ in range(options.layers * len(traits))
        )

    def forward(self, *traits: Tensor) -> Tensor:
        tokens = [each * scale for each, scale in zip(traits, self.scales, strict=True)]
        layers = list(self.layers)
        while layers:
            tokens = [
                layers.pop(0)(own, torch.cat(tokens[:at] + tokens[at + 1 :], dim=1))
                for at, own in enumerate(tokens)
            ]
        return torch.cat([own * gain for own, gain in zip(tokens, self.gains, strict=True)], dim=1).flatten(1)


def fit(options: CrossAttentionOptions, examples: Examples, training: Training) -> Learned:
    traits = triplets.by_trait(examples)
    if len(traits) < 2 or any(each.ndim != 3 or each.shape[2] != traits[0].shape[2] for each in traits):
        raise ValueError("it needs two or more traits, each as tokens of the same width")

    def losses(network: Transformer, random: np.random.Generator) -> Iterator[Tensor]:
        for _ in triplets.epoch(examples.labels):
            # The traits are paired afresh, or it would learn which finger goes with which eye.
            takes = [triplets.drawn(tokens, examples.labels, random).flatten(0, 1) for tokens in traits]
            yield triplets.loss(network(*takes), options.margin)

    network, loss = trained(
        lambda: Transformer(options, traits), losses, training, epochs=options.epochs, rate=options.rate
    )
    return Learned(graphs={"network": exported(network, *examples.values[0].values())}, notes={"loss": loss})
