"""Discounts for what makes strangers' prints alike: poor prints, and marks on the sensor that took both."""

from math import log

import numpy as np

from biomux.sdk import Array
from biomux.sdk.bits import popcount
from biomux_plugins.fingerprint.matching.layout import CLARITY, SPACING, X, Y
from biomux_plugins.fingerprint.matching.pairing import MOST_PAIRS, compiled

# Each limit is where strangers start to score higher, and each cost is their rise for a factor of e past it.
_USUAL_DENSITY, _DENSITY_COST = 0.35, 7.0
_USUAL_RECORD_DENSITY = 0.3
"""A record has no ridge spacing to tell against a stranger, so crowding counts sooner."""
_AMPLE_CELLS, _SMALLNESS_COST = 300, 0.8
_AMPLE_CLARITY, _UNCLARITY_COST = 0.55, 2.0

_SAME_SPOT = 5.0
"""In pixels."""
_FIXED_PAIR_COST = 2.5
"""More than a pair can earn."""
_SAME_FINGER_SHARE, _OTHER_FINGER_SHARE = 0.92, 0.72
_SAME_FINGER_BEND, _OTHER_FINGER_BEND = 0.03, 0.08


@compiled
def commonness(words: Array, field: Array) -> float:
    """How much more a print resembles strangers' than most do, as it is crowded, small or unclear."""
    near = inside = cells = clarity = 1
    for each in range(words.shape[1]):
        near += popcount(np.int64(words[1, each] | words[2, each]))
        inside += popcount(np.int64(words[0, each]))
    for value in field[CLARITY].ravel():
        cells += value > 0
        clarity += value
    usual_density = _USUAL_DENSITY if field[SPACING].any() else _USUAL_RECORD_DENSITY
    return (
        _DENSITY_COST * max(log(near / inside / usual_density), 0)
        + _SMALLNESS_COST * max(log(_AMPLE_CELLS / cells), 0)
        + _UNCLARITY_COST * max(log(_AMPLE_CLARITY * 255 * cells / clarity), 0)
    )


@compiled
def fixed_pairs(probe: Array, frame: Array, reference: Array, its_frame: Array, mates: Array) -> int:
    """The pairs that lie on the same pixels of both captures, as scratches and residue do."""
    if its_frame[2] <= 0 or its_frame[3] <= 0:
        return 0
    count, zoom_x, zoom_y = 0, frame[2] / its_frame[2], frame[3] / its_frame[3]
    for own, other in enumerate(mates):
        if other >= 0:
            x = probe[X, own] + frame[0] - (reference[X, other] + its_frame[0]) * zoom_x
            y = probe[Y, own] + frame[1] - (reference[Y, other] + its_frame[1]) * zoom_y
            count += x * x + y * y < _SAME_SPOT**2
    return count


@compiled
def sensor_evidence(fixed: int, paired: float, unpaired: float, bend: float) -> float:
    """What the fixed pairs earned, unless the prints agree all over, as when a finger has not moved."""
    # Once pairing has stopped, the rest were never tried.
    share = paired / (paired + unpaired) if paired < MOST_PAIRS else 1.0
    apart = (_SAME_FINGER_SHARE - share) / (_SAME_FINGER_SHARE - _OTHER_FINGER_SHARE)
    bent = (bend - _SAME_FINGER_BEND) / (_OTHER_FINGER_BEND - _SAME_FINGER_BEND)
    return _FIXED_PAIR_COST * fixed * min(max(apart + bent, 0.0), 1.0)
