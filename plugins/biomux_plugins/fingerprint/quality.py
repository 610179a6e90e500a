"""How well a print will match, and how to give a better one."""

import numpy as np

from biomux.sdk import Hint
from biomux_plugins.fingerprint.extraction.prints import CELL, Print

_AMPLE_RELIABILITY = 14.0
_SMALL_AREA = 190**2
_POOR_CLARITY = 0.45


def rate(finger: Print) -> float:
    """Rises with the number of minutiae and with how reliable they are."""
    return float(1 - np.exp(-(finger.minutiae.reliabilities**2).sum() / _AMPLE_RELIABILITY))


def hints(finger: Print) -> tuple[Hint, ...]:
    clarity = np.abs(finger.flow[finger.flow != 0])
    found = []
    if len(clarity) * CELL**2 < _SMALL_AREA:
        found.append(Hint("PARTIAL", "Press more of the fingertip on the sensor."))
    if clarity.mean() < _POOR_CLARITY:
        found.append(Hint("UNCLEAR", "Wipe the finger and the sensor, then press evenly."))
    return tuple(found)
