"""Makes one template of a speaker's windows."""

import struct
from collections.abc import Sequence

import numpy as np

from biomux.sdk import Array, Template, unit

_LENGTH = struct.Struct("<f")
"""The features of a pooled template: its key's length as a mean. One window has none."""


def pooled(windows: Sequence[Template], weights: Array) -> Template:
    """The mean of one speaker's windows, with the condition of most of them."""
    mean = weights @ np.array([each.key * pooled_length(each) for each in windows])
    conditions = np.array([each.condition for each in windows])
    condition = max(sorted(set(conditions.tolist())), key=lambda name: weights[conditions == name].sum())
    return Template(
        unit(mean),
        max(each.quality for each in windows),
        _LENGTH.pack(min(np.linalg.norm(mean), 1)),
        "" if condition == "short" else condition,
    )


def pooled_length(template: Template) -> float:
    return float(_LENGTH.unpack(template.features)[0]) if template.features else 1.0
