"""LSTM-GRFF-Net."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, Training
from biomux_plugins.recipes.networks import triplets
from biomux_plugins.recipes.networks.learning import exported, trained
from biomux_plugins.recipes.networks.options import GrffOptions

_OPEN_GATE, _CARRIER_BIAS, _CARRIER_GAIN = 2.0, 3.0, 5.0


def fractional(first: Tensor, second: Tensor, order: float) -> Tensor:
    """The paper's equation 35."""
    return order * first + order * second / 2


class GrffNetwork(nn.Module):
    """Each trait's vector is one time step, in a part of the input that is its own."""

    def __init__(self, options: GrffOptions, traits: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.options = options
        self.scale = 1 / torch.cat([each.flatten() for each in traits.values()]).std().item()
        self.to_gru = [
            options.only == "gru" or (not options.only and name in options.to_gru) for name in traits
        ]
        sizes = [each[0].numel() for each in traits.values()]
        second = sum(size for size, to_gru in zip(sizes, self.to_gru, strict=True) if to_gru)
        first = sum(sizes) - second
        if not options.only and not (first and second):
            raise ValueError("to_gru must name some of the traits, but not all")
        self.lstm = nn.LSTM(first or 1, options.lstm_units)
        self.gru = nn.GRU(second or 1, options.gru_units)
        self.s1, self.s2 = (
            nn.Linear(first or 1, options.lstm_units),
            nn.Linear(options.gru_units, options.lstm_units),
        )
        self.normalise = nn.LayerNorm(options.lstm_units)
        # The factors start near 1 and the gates near remembering, so that every trait gets through at first.
        nn.init.constant_(self.normalise.weight, 0.1)
        nn.init.ones_(self.normalise.bias)
        for recurrent in (self.lstm, self.gru):
            gates = recurrent.get_parameter("bias_ih_l0").view(-1, recurrent.hidden_size)
            nn.init.constant_(gates[1], _OPEN_GATE)
        if not options.only:
            # The GRU only multiplies K1, so it is unheard where K1 is near 0. Half of K1 starts out constant.
            carriers = options.lstm_units // 2
            with torch.no_grad():
                self.lstm.get_parameter("bias_ih_l0").view(4, -1)[2, :carriers] += _CARRIER_BIAS
                self.s2.weight[:carriers] *= _CARRIER_GAIN

    def forward(self, *traits: Tensor) -> Tensor:
        vectors = [
            (each.flatten(1) * self.scale, to_gru) for each, to_gru in zip(traits, self.to_gru, strict=True)
        ]
        m1, m2 = ([vector for vector, to_gru in vectors if to_gru == side] for side in (False, True))
        if self.options.only:
            return _last_state(self.lstm if m1 else self.gru, m1 or m2)
        k1 = _last_state(self.lstm, m1) * self.normalise(self.s1(torch.cat(m1, dim=1)))
        k2 = self.s2(_last_state(self.gru, m2)) * k1
        return fractional(k1, k2, self.options.order)


def _last_state(recurrent: nn.Module, vectors: list[Tensor]) -> Tensor:
    steps = [torch.cat([each * float(each is now) for each in vectors], dim=1) for now in vectors]
    state: Tensor = recurrent(torch.stack(steps))[0][-1]
    return state


def fit(options: GrffOptions, examples: Examples, training: Training) -> Learned:
    traits = dict(zip(examples.values[0], triplets.by_trait(examples), strict=True))

    def losses(network: GrffNetwork, random: np.random.Generator) -> Iterator[Tensor]:
        for _ in triplets.epoch(examples.labels):
            # With some of its centred features negated, a trait is somebody else's.
            people = [triplets.drawn(each.flatten(1), examples.labels, random) for each in traits.values()]
            takes = [(each * triplets.signs(len(each), 1, each.shape[2])).flatten(0, 1) for each in people]
            fused = network(*takes)
            yield triplets.loss(fused - fused.mean(dim=0), options.margin)

    network, loss = trained(
        lambda: GrffNetwork(options, traits), losses, training, epochs=options.epochs, rate=options.rate
    )
    return Learned(graphs={"network": exported(network, *examples.values[0].values())}, notes={"loss": loss})
