"""Integrated Gradients through any fusion, from forward passes alone: serving has no autograd."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biomux.sdk import Array
from biomux.sdk.recipes import Stage, rated

_PATH_POINTS = 8
_NUDGE = 0.01


def integrated_gradients(
    stages: Sequence[Stage], values: Mapping[str, Array], reference: Array, features: int
) -> dict[str, Array]:
    """By trait, what each of `features` equal runs of its values adds to the cosine, on the way from zeros.

    The embedding is divided by its final length all along. A cosine would leap at the start of the path.
    """
    nodes, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
    nudges = _NUDGE * np.eye(len(values) * features)
    scales = (nodes[:, None, None, None] + 1) / 2 + np.array([nudges, -nudges])
    rows = np.concatenate([scales.reshape(-1, len(nudges)), np.ones((1, len(nudges)))]).astype(np.float32)
    runs = {
        name: at * features + np.arange(value.size).reshape(value.shape) * features // value.size
        for at, (name, value) in enumerate(values.items())
    }
    outputs: Sequence[Any] = [
        {name: value * row[runs[name]] for name, value in values.items()} for row in rows
    ]
    for step, state in stages:
        outputs = [rated(output).value for output in step.apply_all(outputs, state)]
    embeddings = np.array(outputs, np.float64).reshape(len(rows), -1)
    similarities = (embeddings[:-1] @ reference / np.linalg.norm(embeddings[-1])).reshape(scales.shape[:3])
    shares = weights / 2 @ (similarities[:, 0] - similarities[:, 1]) / (2 * _NUDGE)
    return dict(zip(values, shares.reshape(len(values), features), strict=True))
