"""Discounts for what makes strangers' prints alike: poor prints, and marks on the sensor that took both."""

from math import log

import numpy as np

from biomux.sdk import Array
from biomux.sdk.bits import popcount
from biomux_plugins.fingerprint.matching.layout import CLARITY, RELIABILITY, SPACING, X, Y
from biomux_plugins.fingerprint.matching.pairing import MOST_PAIRS, compiled

# Each limit is where strangers start to score higher, and each cost is their rise for a factor of e past it.
_USUAL_DENSITY, _DENSITY_COST = 0.43, 6.0
_USUAL_RECORD_DENSITY, _RECORD_DENSITY_COST = 0.37, 10.0
"""A record has no ridge spacing to tell against a stranger, so crowding counts sooner."""
_AMPLE_CELLS, _SMALLNESS_COST = 300, 1.7
_AMPLE_CLARITY, _UNCLARITY_COST = 0.55, 4.5
_AMPLE_RELIABILITY, _POOR_RELIABILITY = 0.4, 0.27
"""A record's clarity is guessed, so its minutiae must tell how unclear it was, though writers' scales differ."""

_SAME_SPOT = 5.0
"""In pixels."""
_FIXED_PAIR_COST = 3.2
"""More than a pair can earn."""
_SAME_FINGER_SHARE, _OTHER_FINGER_SHARE = 0.92, 0.72
_SAME_FINGER_BEND, _OTHER_FINGER_BEND = 0.03, 0.08
_FAINT_DEPTH, _FIRM_DEPTH = 20.0, 26.0
_SAME_PICTURE_SHARE, _OTHER_PICTURE_SHARE = 0.98, 0.93
_SAME_PICTURE_DEPTH, _OTHER_PICTURE_DEPTH = 1.03, 1.08
_NOWHERE = 1e6


@compiled
def commonness(words: Array, minutiae: Array, field: Array) -> float:
    """How much more a print resembles strangers' than most do, as it is crowded, small or unclear."""
    near = inside = cells = clarity = 1
    for each in range(words.shape[1]):
        near += popcount(np.int64(words[1, each] | words[2, each]))
        inside += popcount(np.int64(words[0, each]))
    for value in field[CLARITY].ravel():
        cells += value > 0
        clarity += value
    # Minutiae near a spot, on average. The share of spots that have any levels off as they crowd.
    density = -log(1 - near / (inside + 1))
    if field[SPACING].any():
        usual, cost, unclarity = _USUAL_DENSITY, _DENSITY_COST, _AMPLE_CLARITY * 255 * cells / clarity
    else:
        usual, cost = _USUAL_RECORD_DENSITY, _RECORD_DENSITY_COST
        unclarity = _AMPLE_RELIABILITY / max(float(minutiae[RELIABILITY].mean()), _POOR_RELIABILITY)
    return (
        cost * max(log(density / usual), 0)
        + _SMALLNESS_COST * max(log(_AMPLE_CELLS / cells), 0)
        + _UNCLARITY_COST * max(log(unclarity), 0)
    )


@compiled
def places_in_frame(reference: Array, its_frame: Array, frame: Array) -> Array:
    """The x and y that the reference's minutiae have in the probe's box, if both captures show one sensor."""
    places = np.full((2, reference.shape[1]), _NOWHERE)
    if its_frame[2] > 0 and its_frame[3] > 0:
        for axis in (X, Y):
            zoom = frame[2 + axis] / its_frame[2 + axis]
            for other in range(reference.shape[1]):
                places[axis, other] = (reference[axis, other] + its_frame[axis]) * zoom - frame[axis]
    return places


@compiled
def one_platen(frame: Array, its_frame: Array) -> bool:
    """Whether two captures have the same shape, unlike the prints that were cut from two cards."""
    return bool(abs(frame[2] * its_frame[3] - frame[3] * its_frame[2]) < 0.01 * frame[2] * its_frame[3])


@compiled
def _on_one_spot(probe: Array, own: int, places: Array, other: int) -> bool:
    x, y = probe[X, own] - places[X, other], probe[Y, own] - places[Y, other]
    return bool(x * x + y * y < _SAME_SPOT**2)


@compiled
def fixed_pairs(warp: Array, places: Array, mates: Array) -> int:
    """The pairs that the warp leaves on the same pixels of both captures, as it does scratches and residue.

    It is steadier than the minutiae, which each finger on top of a residue moves a little.
    `places` are those of the warped print's minutiae, in the other's box.
    """
    count = 0
    for own, other in enumerate(mates):
        count += other >= 0 and _on_one_spot(warp, own, places, own)
    return count


@compiled
def residue_doubt(probe: Array, reference: Array, places: Array, depths: tuple[float, float]) -> float:
    """From 0 to 1. A residue can outweigh two faint fingers, so faint prints must be one picture.

    They must agree in nearly every minutia, and in their ridges' depth unless one is 0 for unknown.
    """
    shallower, depth = min(depths), max(depths)
    faint = _ramp(depth, _FIRM_DEPTH, _FAINT_DEPTH)
    if not (depth and faint):
        return 0.0
    shared = 0.0
    for own in range(probe.shape[1]):
        for other in range(reference.shape[1]):
            if _on_one_spot(probe, own, places, other):
                shared += probe[RELIABILITY, own] + reference[RELIABILITY, other]
                break
    share = shared / (probe[RELIABILITY].sum() + reference[RELIABILITY].sum())
    darkened = _ramp(depth / shallower, _SAME_PICTURE_DEPTH, _OTHER_PICTURE_DEPTH) if shallower else 0.0
    return float(faint * max(_ramp(share, _SAME_PICTURE_SHARE, _OTHER_PICTURE_SHARE), darkened))


@compiled
def sensor_evidence(fixed: int, paired: float, unpaired: float, bend: float, doubt: float) -> float:
    """What the fixed pairs earned, unless the prints agree all over, as when a finger has not moved."""
    # Once pairing has stopped, the rest were never tried.
    share = paired / (paired + unpaired) if paired < MOST_PAIRS else 1.0
    apart = (_SAME_FINGER_SHARE - share) / (_SAME_FINGER_SHARE - _OTHER_FINGER_SHARE)
    bent = (bend - _SAME_FINGER_BEND) / (_OTHER_FINGER_BEND - _SAME_FINGER_BEND)
    return _FIXED_PAIR_COST * fixed * min(max(apart + bent, doubt), 1.0)


@compiled
def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)
