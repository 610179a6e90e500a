"""Proposes where, in a few seconds of speech, another speaker may have taken a turn."""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from biomux.sdk import Array

CEPSTRA = slice(0, 16)
MEL_BINS = slice(0, 58)  # up to 3.5 kHz, so that a telephone's empty band adds no noise
STEP_FRAMES = 10
MIN_TURN_FRAMES = 70
MOST_EDGES = 32


class Turn(NamedTuple):
    start: int
    stop: int
    """In frames of the whole window."""
    contrast: float
    """The log likelihood that a frame gains if the turn and the rest each have a Gaussian of their own."""


def likeliest_turn(filterbanks: Array, spoken: Array) -> Turn | None:
    """The stretch of `spoken` frames that differs most from the others, if there is room for two turns."""
    places = np.flatnonzero(spoken)
    if (count := len(places)) < 2 * MIN_TURN_FRAMES + STEP_FRAMES:
        return None
    cepstra = dct(filterbanks[places, MEL_BINS].astype(np.float64), norm="ortho")[:, CEPSTRA]
    rows = np.column_stack([np.ones(count), cepstra])
    edges = np.linspace(0, count, min(count // STEP_FRAMES, MOST_EDGES) + 1).astype(int)
    moments = np.cumsum([part.T @ part for part in np.split(rows, edges[:-1])], axis=0)
    starts, stops = np.triu_indices(len(edges) - 1, 1)  # a turn at the end is the rest of one at the start
    lengths = edges[stops] - edges[starts]
    roomy = np.minimum(lengths, count - lengths) >= MIN_TURN_FRAMES
    starts, stops = starts[roomy], stops[roomy]
    inside = moments[stops] - moments[starts]
    gains = _cost(moments[-1]) - _cost(inside) - _cost(moments[-1] - inside)
    best = int(gains.argmax())
    # Each cut lies halfway through the pause before its frame.
    cuts = np.append(0, (places[:-1] + places[1:] + 1) // 2)
    return Turn(int(cuts[edges[starts[best]]]), int(cuts[edges[stops[best]]]), float(gains[best] / count))


def _cost(moments: Array) -> Array:
    """Minus the log likelihood of frames under their own Gaussian, but for a constant a frame."""
    counts = moments[..., 0, 0]
    means = moments / counts[..., None, None] + 1e-6 * np.eye(moments.shape[-1])
    cost: Array = counts * np.linalg.slogdet(means)[1] / 2
    return cost
