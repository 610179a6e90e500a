"""What an extractor makes of a capture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from biomux.sdk.captures import Array

EYE_ASPECT_RATIO = "eye_aspect_ratio"
"""The measure that a face's templates need for the blink check: the eyes' height over their width."""


class Hint(NamedTuple):
    """What is wrong with a capture: a code for programs, and advice for the person at the sensor."""

    reason: str
    message: str


class Findings(NamedTuple):
    """What a closer look at a capture adds to its template's hints and measures."""

    hints: tuple[Hint, ...]
    measures: Mapping[str, float]


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Template:
    """The features of one capture. `hints` and `measures` go to the caller; the rest is stored."""

    key: Array
    """A float32 unit vector of fixed length, for fast search and feature-level fusion."""
    quality: float
    """From 0 to 1: how well this capture is expected to match its own source."""
    features: bytes = b""
    """Whatever `compare` needs beyond the key, in the extractor's own layout."""
    condition: str = ""
    """The name of the curve that calibrates this capture, where an extractor has several."""
    hints: tuple[Hint, ...] = ()
    measures: Mapping[str, float] = field(default_factory=dict)


def unit(vector: Array) -> Array:
    """The values as a flat float32 vector of length 1, as `Template.key` needs them."""
    flat = np.asarray(vector, dtype=np.float32).ravel()
    return flat / np.float32(max(float(np.linalg.norm(flat)), 1e-12))
