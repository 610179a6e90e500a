"""The training loop and the export that every network shares."""

import io
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from biomux.sdk import Array, Training

N = TypeVar("N", bound=nn.Module)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_CLIPPED_NORM = 1.0
_WARM_UP_SHARE = 0.1


def tensor(values: Array) -> Tensor:
    return torch.as_tensor(values, device=DEVICE)


def trained(
    build: Callable[[], N],
    losses: Callable[[N, np.random.Generator], Iterable[Tensor]],
    training: Training,
    *,
    epochs: int,
    rate: float,
    decay: float = 0.01,
) -> tuple[N, float]:
    """The network and its last epoch's mean loss. `losses` yields one for each batch of an epoch.

    Every epoch is seeded afresh and saved, so a run that resumes ends as an unbroken one does.
    """
    torch.manual_seed(training.seed)
    network = build().to(DEVICE)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    done, mean = 0, 0.0
    if training.checkpoint.exists():
        done, mean, weights, moments = torch.load(training.checkpoint, DEVICE, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for epoch in tqdm(range(done, epochs), "epochs", epochs, initial=done, leave=False, disable=None):
        random = np.random.default_rng([training.seed, epoch])
        torch.manual_seed(int(random.integers(2**32)))
        warmth = min((epoch + 1) / (_WARM_UP_SHARE * epochs), 1)
        optimiser.param_groups[0]["lr"] = rate * warmth * float(1 + np.cos(np.pi * epoch / epochs)) / 2
        seen = []
        for loss in losses(network.train(), random):
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), _CLIPPED_NORM)
            optimiser.step()
            seen.append(loss.item())
        mean, draft = float(np.mean(seen)), training.checkpoint.with_suffix(".draft")
        torch.save((epoch + 1, mean, network.state_dict(), optimiser.state_dict()), draft)
        draft.replace(training.checkpoint)
    return network.eval(), round(mean, 4)


def batches(count: int, size: int, random: np.random.Generator) -> list[Array]:
    """Every index once, in batches of about `size`."""
    return np.array_split(random.permutation(count), max(round(count / size), 1))


def triplet_loss(embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
    """max(0, |a - p|^2 - |a - n|^2 + margin) of unit vectors: the mean over the triplets that violate it."""
    units = nn.functional.normalize(embeddings.flatten(1))
    distances = 2 - 2 * units @ units.T
    same = labels[:, None] == labels
    anchors, positives = torch.nonzero(same.clone().fill_diagonal_(False), as_tuple=True)
    excess = (distances[anchors, positives, None] - distances[anchors] + margin).relu() * ~same[anchors]
    loss: Tensor = excess.sum() / excess.count_nonzero().clamp(min=1)
    return loss


def exported(network: nn.Module, *examples: Array) -> bytes:
    """As ONNX, for batches of inputs that are shaped as `examples` are. It has one output."""
    names, file = [f"input_{at}" for at in range(len(examples))], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but far the quicker
        torch.onnx.export(
            network.cpu().eval(),
            tuple(torch.as_tensor(np.array([each, each], np.float32)) for each in examples),
            file,  # type: ignore[arg-type]
            dynamo=False,
            input_names=names,
            output_names=["output"],
            dynamic_axes={name: {0: "batch"} for name in (*names, "output")},
        )
    return file.getvalue()
