"""The search key: a sketch of how a print's minutiae lie in pairs, which no shift or rotation changes.

A pair is its length and the two minutiae's angles to the line between them. The key holds the
Fourier coefficients of the density of pairs, less the coarsest, which all fingers share.
"""

import numpy as np

from biomux.sdk import Array, unit
from biomux_plugins.fingerprint.prints import Print
from biomux_plugins.fingerprint.resolution import TYPICAL_PERIOD

_WAVES = 256
_REACH = 90.0
_SOFTENING = 40.0
_BANDS = (14.0, 4.5, 4.5)
_COARSEST = 0.15


def _frequencies() -> Array:
    """Waves x (along log length, along the line's angle, along the angle between the minutiae)."""
    steps = np.mgrid[-12:13, 0:15, -15:16].reshape(3, -1).T * (3.0, 1, 1)
    steps = steps[(steps[:, 1] + steps[:, 2]) % 2 == 0]
    size = ((steps / _BANDS) ** 2).sum(axis=1)
    order = np.argsort(np.where(size > _COARSEST, size, np.inf), kind="stable")
    return steps[order[:_WAVES]].astype(np.float32)


_FREQUENCIES = _frequencies()


def search_key(finger: Print) -> Array:
    places, angles, _, reliabilities = finger.minutiae
    one, two = np.nonzero(~np.eye(len(places), dtype=bool))
    line = (places[two] - places[one]) * (TYPICAL_PERIOD / (finger.period or TYPICAL_PERIOD)) ** _NORM
    weights = reliabilities[one] * reliabilities[two] * np.exp(-0.5 * (np.abs(line) / _REACH) ** 2)
    pairs = np.array(
        [np.log(np.abs(line) + _SOFTENING), angles[one] - np.angle(line), angles[two] - angles[one]]
    )
    phases = _FREQUENCIES @ pairs.astype(np.float32)
    return unit(np.concatenate([np.cos(phases), np.sin(phases)]) @ weights.astype(np.float32))


_NORM = 0
