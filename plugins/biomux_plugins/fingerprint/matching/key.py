"""The search key: a sketch of how a print's minutiae lie in pairs, which no shift or rotation changes.

A pair is its length and the two minutiae's angles to the line between them. The key holds the
Fourier coefficients of the density of pairs, less the coarsest in length, which all fingers share.
"""

import numpy as np

from biomux.sdk import Array, unit
from biomux_plugins.fingerprint.extraction.prints import Print

_WAVES = 256
_MINUTIAE = 50
_REACH = 120.0
_SOFTENING = 40.0
"""Added to a length before its log is taken, as short lengths are no more exact than a minutia's place."""
_LENGTH_FREQUENCIES = np.arange(6.5, 50, 4)
_LENGTH_STEPS_A_TURN = 3.0


def _frequencies() -> Array:
    """Waves x (along log length, along the first angle, along the second), the slowest of each."""
    turns = range(-8, 9)
    # Each pair counts in both orders, so swapping the two angles' frequencies would only repeat a wave.
    waves = [
        (length, one, two) for length in _LENGTH_FREQUENCIES for one in turns for two in turns if one <= two
    ]
    waves.sort(key=lambda wave: (wave[0] / _LENGTH_STEPS_A_TURN) ** 2 + wave[1] ** 2 + wave[2] ** 2)
    return np.array(waves[:_WAVES], np.float32)


_FREQUENCIES = _frequencies()


def search_key(finger: Print) -> Array:
    places, angles, _, reliabilities = (column[:_MINUTIAE] for column in finger.minutiae)
    one, two = np.nonzero(~np.eye(len(places), dtype=bool))
    line = places[two] - places[one]
    length, bearing = np.abs(line), np.angle(line)
    weights = reliabilities[one] * reliabilities[two] * np.exp(-0.5 * (length / _REACH) ** 2)
    pairs = np.array([np.log(length + _SOFTENING), angles[one] - bearing, angles[two] - bearing], np.float32)
    phases, weights = _FREQUENCIES @ pairs, weights.astype(np.float32)
    return unit(np.array([np.cos(phases) @ weights, np.sin(phases) @ weights]))
