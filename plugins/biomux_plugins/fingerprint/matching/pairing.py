"""Pairs the minutiae of two prints: a few trusted seeds, then a warp that grows outwards from one."""

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux_plugins.fingerprint.matching.layout import COSINE, RELIABILITY, SINE, X, Y

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
f32 = np.float32  # a bare constant would widen a loop to float64 and halve its speed

_CANDIDATES = 32
_ROUNDS = 2
MOST_PAIRS = 40
# Two pairs stop supporting each other at this squared miss (a slack, plus a share of the squared
# distance between them), or when their rotations differ by about 30 degrees.
_SLACK = f32(10.0**2)
_STRAIN = f32(0.2**2)
_TWIST_COST = f32(14)

# The warp is a Gaussian process: an affine part, local stretch, and error in placing a minutia.
_AFFINE_VARIANCE = f32(0.07**2)
_STRETCH_VARIANCE = f32(8.0**2)
_STRETCH_SCALE = f32(1 / 110.0**2)
_SHIFT_VARIANCE = f32(10.0**2)
_PLACE_VARIANCE = f32(2.4**2)
_ALONG_VARIANCE, _ACROSS_VARIANCE = f32(2.8**2), f32(1.3**2)
"""Pressure and noise slide a minutia along its ridge, but hardly across."""
_ANGLE_VARIANCE = f32(0.16**2)
_GATE = f32(13.0)
"""The squared miss in place and heading, in standard deviations, up to which two minutiae are mates."""
_CHANCE_AREA = 250.0
_LEAST_TRUST = 0.3
_MOST_MISSES = 12


@compiled
def seed_pairs(likeness: Array, probe: Array, reference: Array) -> tuple[Array, Array, Array]:
    """Alike minutiae (probe's, reference's), and how doubtful each such pair is."""
    count = min(_CANDIDATES, probe.shape[1])
    ranks = likeness.view(np.int32)  # positive floats sort as their bits do, which leaves room for an index
    best = np.empty(probe.shape[1], np.int32)
    for own in range(len(best)):
        top = np.int32(0)
        for other in range(ranks.shape[1]):
            top = max(top, np.int32(ranks[own, other] & ~0x3FFF | own << 7 | other))
        best[own] = top
    owns, others = np.empty(count, np.int64), np.empty(count, np.int64)
    for own in range(len(best)):
        place = 0
        for rival in range(len(best)):
            place += best[rival] > best[own]
        if place < count:
            owns[place], others[place] = own, best[own] & 0x7F
    pairs, support = np.empty((6, count), f32), np.empty(count, f32)
    for each in range(count):
        own, other = owns[each], others[each]
        pairs[0, each], pairs[1, each] = probe[X, own], probe[Y, own]
        pairs[2, each], pairs[3, each] = reference[X, other], reference[Y, other]
        pairs[4, each], pairs[5, each] = turn_between(probe, own, reference, other)
        support[each] = likeness[own, other]
    return owns, others, _doubts(pairs, support)


@compiled
def _doubts(pairs: Array, support: Array) -> Array:
    """By relaxation: a pair gains support from the well-supported pairs that move and turn as it does."""
    count = len(support)
    fit = np.empty((count, count), f32)
    for one in range(count):
        for two in range(count):
            x, y = pairs[0, two] - pairs[0, one], pairs[1, two] - pairs[1, one]
            cosine, sine = (
                (pairs[4, one] + pairs[4, two]) * f32(0.5),
                (pairs[5, one] + pairs[5, two]) * f32(0.5),
            )
            miss_x = pairs[2, two] - pairs[2, one] - (cosine * x - sine * y)
            miss_y = pairs[3, two] - pairs[3, one] - (sine * x + cosine * y)
            miss = (miss_x * miss_x + miss_y * miss_y) / (_SLACK + _STRAIN * (x * x + y * y))
            twist = (f32(1) - cosine * cosine - sine * sine) * _TWIST_COST
            fit[one, two] = max(f32(1) - miss - twist, f32(0))
    for _ in range(_ROUNDS):
        relaxed = np.empty(count, f32)
        for one in range(count):
            total = f32(0)
            for two in range(count):
                total += fit[one, two] * support[two]
            relaxed[one] = total * support[one]
        support = relaxed
    for one in range(count):
        support[one] = 1 / (support[one] + 1e-3)
    return support


@compiled
def turn_between(probe: Array, own: int, reference: Array, other: int) -> tuple[np.float32, np.float32]:
    """The cosine and sine of the rotation from one minutia's heading to the other's."""
    return (
        reference[COSINE, other] * probe[COSINE, own] + reference[SINE, other] * probe[SINE, own],
        reference[SINE, other] * probe[COSINE, own] - reference[COSINE, other] * probe[SINE, own],
    )


@compiled
def grow_pairs(probe: Array, reference: Array, own: int, other: int) -> tuple[Array, Array, float]:
    """From one pair, visits the probe's minutiae, the most predictable first, and refines the warp at each mate.

    Returns each probe minutia's mate or -1; its place in the reference, and the cosine and sine of the
    local rotation; and the log odds of so good a fit.
    """
    count = probe.shape[1]
    mates, taken = np.full(count, -1), np.zeros(reference.shape[1], f32)
    warp, spread, visited = np.empty((4, count), f32), np.empty(count, f32), np.zeros(count, f32)
    x, y, pull = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    factors, costs = np.empty((MOST_PAIRS, count), f32), np.empty(max(count, len(taken)), f32)
    cosine, sine = turn_between(probe, own, reference, other)
    for each in range(count):
        x[each], y[each] = probe[X, each] - probe[X, own], probe[Y, each] - probe[Y, own]
        warp[0, each] = reference[X, other] + cosine * x[each] - sine * y[each]
        warp[1, each] = reference[Y, other] + sine * x[each] + cosine * y[each]
        warp[2, each], warp[3, each], pull[each] = cosine, sine, 0
        spread[each] = _SHIFT_VARIANCE + _STRETCH_VARIANCE + _AFFINE_VARIANCE * (x[each] ** 2 + y[each] ** 2)
    odds, paired, misses, cost = 0.0, 0, 0, f32(0)
    for _ in range(count):
        visited[own] = 1e9
        if cost < _GATE:
            variance = spread[own] + _PLACE_VARIANCE
            trust = min(probe[RELIABILITY, own], reference[RELIABILITY, other])
            if paired:
                odds += np.log1p(_CHANCE_AREA * (_LEAST_TRUST + trust) / variance * np.exp(-0.5 * cost))
            mates[own], taken[other], misses = other, 1e9, 0
            scale = f32(1) / np.sqrt(variance)
            miss_x, miss_y = (
                (reference[X, other] - warp[0, own]) * scale,
                (reference[Y, other] - warp[1, own]) * scale,
            )
            cosine, sine = turn_between(probe, own, reference, other)
            factor, own_x, own_y = factors[paired], x[own], y[own]
            for each in range(count):
                near = f32(1) / (f32(1) + ((x[each] - own_x) ** 2 + (y[each] - own_y) ** 2) * _STRETCH_SCALE)
                affine = _AFFINE_VARIANCE * (x[each] * own_x + y[each] * own_y)
                factor[each] = _SHIFT_VARIANCE + _STRETCH_VARIANCE * near + affine
                pull[each] += near * near
                warp[2, each] += (cosine - warp[2, each]) * (near * near / pull[each])
                warp[3, each] += (sine - warp[3, each]) * (near * near / pull[each])
            for earlier in range(paired):  # one more column of the covariance's Cholesky factor
                known = factors[earlier, own]
                for each in range(count):
                    factor[each] -= factors[earlier, each] * known
            for each in range(count):
                factor[each] *= scale
                warp[0, each] += factor[each] * miss_x
                warp[1, each] += factor[each] * miss_y
                spread[each] -= factor[each] * factor[each]
            paired += 1
        else:
            misses += 1
        if paired == min(MOST_PAIRS, count) or misses == _MOST_MISSES:
            break
        for each in range(count):
            costs[each] = abs(spread[each]) + visited[each]
        own = least(costs, count)
        other = _nearest_mate(probe, own, reference, warp, spread[own], taken, costs)
        cost = costs[other]
    return mates, warp, odds


@compiled
def _nearest_mate(
    probe: Array, own: int, reference: Array, warp: Array, spread: np.float32, taken: Array, costs: Array
) -> int:
    """The free minutia that best fits the predicted place and heading. Fills `costs` with every one's miss."""
    heading_x = warp[2, own] * probe[COSINE, own] - warp[3, own] * probe[SINE, own]
    heading_y = warp[3, own] * probe[COSINE, own] + warp[2, own] * probe[SINE, own]
    along, across = f32(1) / (spread + _ALONG_VARIANCE), f32(1) / (spread + _ACROSS_VARIANCE)
    for each in range(len(taken)):
        x, y = reference[X, each] - warp[0, own], reference[Y, each] - warp[1, own]
        miss = (x * heading_x + y * heading_y) ** 2 * along + (y * heading_x - x * heading_y) ** 2 * across
        twist = (reference[COSINE, each] - heading_x) ** 2 + (reference[SINE, each] - heading_y) ** 2
        costs[each] = miss + twist / _ANGLE_VARIANCE + taken[each]
    return int(least(costs, len(taken)))


@compiled
def least(costs: Array, count: int) -> int:
    """The index of the least of the first `count` (at most 128) costs, none negative. Unlike argmin, it vectorises."""
    ranks, lowest = costs.view(np.int32), np.int32(0x7FFFFFFF)
    for each in range(count):
        lowest = min(lowest, np.int32(ranks[each] & ~0x7F | each))
    return int(lowest & 0x7F)
