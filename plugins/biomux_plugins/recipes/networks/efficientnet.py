"""EfficientNetV2-S, built from timm's weights with every batch norm folded into its convolution.

timm itself needs torchvision, which does not load beside every build of torch.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from biomux.sdk import Examples, Learned, NotConfigured, Training
from biomux_plugins.recipes.networks.learning import batches, exported, tensor, trained
from biomux_plugins.recipes.networks.options import EfficientNetOptions

REPO, FILE = "timm/tf_efficientnetv2_s.in21k_ft_in1k", "model.safetensors"
_STAGE_STRIDES = (1, 2, 2, 2, 1, 2)
_EPSILON = 1e-3
_LOGIT_SCALE = 16.0

Weights = Mapping[str, Tensor]


@cache
def pretrained(path: str) -> Weights:
    try:
        return load_file(path or hf_hub_download(REPO, FILE, token=False))
    except Exception as error:  # the hub's errors come from several libraries
        raise NotConfigured(
            "MODEL_MISSING",
            f"Could not load {path or REPO} ({str(error).strip().partition(chr(10))[0]}). "
            f"Set the efficientnet parts' option `weights` to a copy of {FILE} from {REPO}.",
        ) from error


def _convolution(weights: Weights, name: str, norm: str = "", stride: int = 1) -> nn.Module:
    kernel = weights[f"{name}.weight"]
    if norm:
        gain = weights[f"{norm}.weight"] / torch.sqrt(weights[f"{norm}.running_var"] + _EPSILON)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    else:
        gain, bias = torch.ones(len(kernel)), weights[f"{name}.bias"]
    outputs, inputs, side, _ = kernel.shape
    groups = outputs if inputs == 1 else 1
    layer = nn.Conv2d(inputs * groups, outputs, side, stride, side // 2 if stride == 1 else 0, groups=groups)
    layer.load_state_dict({"weight": kernel * gain.view(-1, 1, 1, 1), "bias": bias})
    return layer if stride == 1 else nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), layer)  # as TensorFlow pads


class Excite(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        reduce, expand = (_convolution(weights, f"{name}.conv_{part}") for part in ("reduce", "expand"))
        self.gates = nn.Sequential(nn.AdaptiveAvgPool2d(1), reduce, nn.SiLU(), expand, nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        excited: Tensor = maps * self.gates(maps)
        return excited


class Block(nn.Module):
    def __init__(self, weights: Weights, name: str, stride: int, *, residual: bool) -> None:
        super().__init__()

        def part(convolution: str, norm: int, stride: int = 1) -> nn.Module:
            return _convolution(weights, f"{name}.{convolution}", f"{name}.bn{norm}", stride)

        if f"{name}.conv.weight" in weights:
            layers = [part("conv", 1), nn.SiLU()]
        elif f"{name}.conv_exp.weight" in weights:
            layers = [part("conv_exp", 1, stride), nn.SiLU(), part("conv_pwl", 2)]
        else:
            layers = [part("conv_pw", 1), nn.SiLU(), part("conv_dw", 2, stride), nn.SiLU()]
            layers += [Excite(weights, f"{name}.se"), part("conv_pwl", 3)]
        self.layers, self.residual = nn.Sequential(*layers), residual

    def forward(self, maps: Tensor) -> Tensor:
        changed: Tensor = self.layers(maps)
        return maps + changed if self.residual else changed


class Stem(nn.Module):
    """For grey pictures from -1 to 1."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layer = _convolution(weights, "conv_stem", "bn1", 2)

    def forward(self, grey: Tensor) -> Tensor:
        return nn.functional.silu(self.layer(torch.stack([grey] * 3, dim=1)))


def layers(weights: Weights, grid: int = 1) -> nn.Sequential:
    """The stem, the 40 blocks, and the pooled features."""
    blocks = [
        Block(weights, f"blocks.{stage}.{at}", 1 if at else stride, residual=bool(at) or not stage)
        for stage, stride in enumerate(_STAGE_STRIDES)
        for at in range(
            sum(name.startswith(f"blocks.{stage}.") and name.endswith(".bn1.bias") for name in weights)
        )
    ]
    head = [_convolution(weights, "conv_head", "bn2"), nn.SiLU(), nn.AdaptiveAvgPool2d(grid), nn.Flatten()]
    return nn.Sequential(Stem(weights), *blocks, nn.Sequential(*head))


@cache
def trunk(path: str, blocks: int, shape: tuple[int, int]) -> bytes:
    return exported(layers(pretrained(path))[: 1 + blocks], np.zeros(shape))


class Tuned(nn.Module):
    """Its softmax layer is one of cosines, as the features are later compared by cosine."""

    def __init__(self, options: EfficientNetOptions, maps: Tensor, labels: Tensor) -> None:
        super().__init__()
        self.features = layers(pretrained(options.weights), options.grid)[1 + options.after :].to(maps.device)
        with torch.no_grad():
            features = torch.cat([self.features(some) for some in torch.split(maps, 64)])
        self.centre = nn.Buffer(features.mean(dim=0))
        sums = nn.functional.one_hot(labels).T.float() @ (features - self.centre)
        self.classes = nn.Parameter(nn.functional.normalize(sums))
        self.dropout = nn.Dropout(options.dropout)

    def forward(self, maps: Tensor) -> Tensor:
        centred: Tensor = self.features(maps) - self.centre
        return centred

    def logits(self, maps: Tensor) -> Tensor:
        units = nn.functional.normalize(self.dropout(self(maps)))
        return _LOGIT_SCALE * units @ nn.functional.normalize(self.classes).T


def fit(options: EfficientNetOptions, examples: Examples, training: Training) -> Learned:
    maps, labels = tensor(examples.stacked), tensor(examples.labels)

    def losses(network: Tuned, random: np.random.Generator) -> Iterator[Tensor]:
        for batch in batches(len(maps), options.batch, random):
            yield nn.functional.cross_entropy(network.logits(maps[batch]), labels[batch])

    network, loss = trained(
        lambda: Tuned(options, maps, labels), losses, training, epochs=options.epochs, rate=options.rate
    )
    return Learned(graphs={"network": exported(network, examples.values[0])}, notes={"loss": loss})
