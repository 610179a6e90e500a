"""The networks of the ensemble."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Array, Training
from biomux_plugins.recipes.networks.learning import batches, tensor, trained
from biomux_plugins.recipes.networks.options import EnsembleOptions, Member

_POOL = 4
_SHARPNESS = 10.0


class Recurrent(nn.Module):
    """Two layers over the runs of features. Every step's output counts, as the runs are of different things."""

    def __init__(self, member: Member, options: EnsembleOptions, features: int) -> None:
        super().__init__()
        self.runs, self.padding = options.runs, -features % options.runs
        self.layers = (nn.GRU if member == "bigru" else nn.LSTM)(
            (features + self.padding) // self.runs,
            options.units,
            2,
            dropout=options.dropout,
            bidirectional=member != "lstm",
        )

    def forward(self, features: Tensor) -> Tensor:
        steps = torch.stack(nn.functional.pad(features, (0, self.padding)).chunk(self.runs, dim=1))
        outputs: Tensor = self.layers(steps)[0]
        return outputs.transpose(0, 1)


class Convolutional(nn.Module):
    """Three convolutions along the features, each followed by pooling."""

    def __init__(self, options: EnsembleOptions) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in ((0, 1), (1, 2), (2, 4)):
            stride = 1 if before else _POOL
            convolution = nn.Conv1d(
                before * options.filters or 1, after * options.filters, stride + 2, stride, 1
            )
            self.layers.extend([convolution, nn.ReLU(), nn.AvgPool1d(2, ceil_mode=True)])

    def forward(self, features: Tensor) -> Tensor:
        maps: Tensor = self.layers(features[:, None])
        return maps


class MemberNetwork(nn.Module):
    """Gives its last layer, followed by the logits."""

    def __init__(self, member: Member, options: EnsembleOptions, features: Array, classes: int) -> None:
        super().__init__()
        self.scale, size = 1 / float(features.std()), features.shape[1]
        body = Convolutional(options) if member == "dcnn" else Recurrent(member, options, size)
        self.layers = nn.Sequential(
            nn.Dropout(options.dropout),
            body,
            nn.Flatten(),
            nn.Dropout(options.dropout),
            nn.Linear(body(torch.zeros(1, size)).numel(), options.width),
            nn.BatchNorm1d(options.width, momentum=0.5),
        )
        self.people = nn.Parameter(torch.randn(classes, options.width) / _SHARPNESS)

    def forward(self, features: Tensor) -> Tensor:
        layer = self.layers(features * self.scale)
        cosines = nn.functional.normalize(layer) @ nn.functional.normalize(self.people).T
        return torch.cat([layer, _SHARPNESS * cosines], dim=1)


def trained_member(
    member: Member, options: EnsembleOptions, features: Array, labels: Array, training: Training
) -> MemberNetwork:
    inputs, targets = tensor(features), tensor(labels)

    def losses(network: MemberNetwork, random: np.random.Generator) -> Iterator[Tensor]:
        for batch in batches(len(labels), max(options.batch, 4), random):
            yield nn.functional.cross_entropy(network(inputs[batch])[:, options.width :], targets[batch])

    return trained(
        lambda: MemberNetwork(member, options, features, labels.max() + 1),
        losses,
        training,
        epochs=options.epochs,
        rate=options.rate,
    )[0]
