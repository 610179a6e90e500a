"""EfficientNetV2-S in two steps, so that the part which is not tuned runs once for each capture."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from biomux.sdk import Array, Examples, Learned, Training
from biomux_plugins.recipes.parts.learners.network import Graph, Network

BLOCKS = 40
_DEVIATIONS_TO_WHITE = 2.5


class EfficientTrunk(Graph):
    """The stem and first blocks of EfficientNetV2-S, as trained on ImageNet. Sides are multiples of 32."""

    name = "efficientnet-trunk"
    blocks: int = Field(37, ge=0, le=BLOCKS)
    weights: str = ""
    """A copy of timm's model.safetensors. By default it is fetched from the Hugging Face hub."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.efficientnet import trunk

        return Learned(graphs={"network": trunk(self.weights, self.blocks, examples.values[0].shape)})

    def inputs(self, value: Array) -> Sequence[Array]:
        return [np.clip((value - value.mean()) / (_DEVIATIONS_TO_WHITE * value.std() + 1e-6), -1, 1)]


class EfficientHead(Network):
    """The blocks after the trunk's, fine-tuned under a softmax over the subjects. It gives pooled features."""

    name = "efficientnet-head"
    after: int = Field(37, ge=0, le=BLOCKS)
    """The trunk's `blocks`."""
    weights: str = ""
    epochs: PositiveInt = 4
    rate: PositiveFloat = 1e-4
    grid: PositiveInt = 1
    """The last maps are averaged over this many cells each way."""
    batch: PositiveInt = 16
    dropout: float = Field(0.3, ge=0, lt=1)

    def fit(self, examples: Examples, training: Training) -> Learned:
        from biomux_plugins.recipes.networks.efficientnet import fit

        return fit(self, examples, training)
