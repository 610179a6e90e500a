"""Batches for triplet training. A few dozen people are soon learned by heart, so more are made of them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from biomux.sdk import Array, Examples
from biomux_plugins.recipes.networks.learning import DEVICE, tensor, triplet_loss

PEOPLE, TAKES = 24, 2
LABELS = torch.arange(PEOPLE, device=DEVICE).repeat_interleave(TAKES)
_FEWEST_BATCHES = 10


def epoch(labels: Array) -> range:
    """Enough batches to see each example about once."""
    return range(max(len(labels) // (PEOPLE * TAKES), _FEWEST_BATCHES))


def drawn(values: Tensor, labels: Array, random: np.random.Generator) -> Tensor:
    """PEOPLE x TAKES values. A person comes twice only if there are too few."""
    people = np.resize(random.permutation(labels.max() + 1), PEOPLE)
    rows = [np.resize(random.permutation(np.flatnonzero(labels == person)), TAKES) for person in people]
    return values[tensor(np.array(rows))]


def by_trait(examples: Examples) -> list[Tensor]:
    return [
        tensor(np.array([value[trait] for value in examples.values], np.float32))
        for trait in examples.values[0]
    ]


def signs(*shape: int) -> Tensor:
    return torch.randint(2, shape, device=DEVICE) * 2.0 - 1


def moved(pictures: Tensor, shift: tuple[float, float], degrees: float) -> Tensor:
    """A x B x rows x columns. The B pictures of each A get one random move, with these deviations."""
    rows, columns = pictures.shape[2:]
    turn, down, across = torch.randn(3, len(pictures), device=DEVICE)
    cosine, sine = torch.cos(turn * np.radians(degrees)), torch.sin(turn * np.radians(degrees))
    moves = torch.stack(
        [cosine, -sine, across * 2 * shift[1] / columns, sine, cosine, down * 2 * shift[0] / rows], dim=1
    )
    grid = functional.affine_grid(moves.view(-1, 2, 3), list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, align_corners=False)


def mirrored(pictures: Tensor, axis: int) -> Tensor:
    """For half the people."""
    return torch.where(signs(len(pictures), 1, 1, 1) > 0, pictures, pictures.flip(axis))


def loss(embeddings: Tensor, margin: float) -> Tensor:
    """Of a batch that was `drawn`."""
    return triplet_loss(embeddings, LABELS, margin)
