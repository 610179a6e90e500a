"""Compares iris codes: first one rotation for the whole iris, then a small shift for each sector."""

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux.sdk.bits import popcount
from biomux_plugins.iris.codes import BITS_A_RING, COLUMNS

MAX_TURN = 32
"""In columns: 45 degrees either way."""
SECTOR_WIDTH = 32
SECTOR_TURN = 3
"""Dilation and errors in the outlines move a sector by up to this many columns, and by one ring."""
SHIFT_COST = 0.035
PRIOR_BITS = 300.0
SECTORS = COLUMNS // SECTOR_WIDTH
SECTOR_EXCESS = 0.05
ALL_RINGS, INNER_RINGS = np.uint64(2**64 - 1), np.uint64(2 ** (3 * BITS_A_RING) - 1)


def prepared(probe: Array) -> Array:
    """The code wrapped round for turning: one ring inwards, as it is, and one ring outwards."""
    margin = MAX_TURN + SECTOR_TURN
    wrapped = np.pad(probe, ((0, 0), (margin, margin)), mode="wrap")
    ring = np.uint64(BITS_A_RING)
    return np.stack([wrapped >> ring, wrapped, wrapped << ring])


@njit(cache=True, nogil=True, inline="always")
def _agreement(
    probe: Array, reference: Array, turn: int, start: int, length: int, rings: np.uint64
) -> tuple[int, int]:
    """The lead of agreeing bits, and how many bits both codes trust."""
    probe_bits, probe_trust = probe[0, start + turn :], probe[1, start + turn :]
    bits, trust = reference[0, start:], reference[1, start:]
    differing = shared = 0
    for column in range(length):
        both = probe_trust[column] & trust[column] & rings
        differing += popcount(np.int64((probe_bits[column] ^ bits[column]) & both))
        shared += popcount(np.int64(both))
    return shared - 2 * differing, shared


@njit(cache=True, nogil=True)
def _best_turn(probe: Array, reference: Array) -> int:
    best, best_turn = -np.inf, 0
    for turn in range(SECTOR_TURN, SECTOR_TURN + 2 * MAX_TURN + 1):
        lead, shared = _agreement(probe, reference, turn, 0, COLUMNS, ALL_RINGS)
        similarity = lead / np.sqrt(shared + PRIOR_BITS)
        if similarity > best:
            best, best_turn = similarity, turn
    return best_turn


@njit(cache=True, nogil=True)
def _best_sector(probes: Array, reference: Array, turn: int, start: int) -> tuple[float, int, float, int]:
    """At the sector's best shift, its lead and shared bits; then those of its inner rings."""
    best, best_shared, best_ring, best_shift = -np.inf, 0, 0, 0
    for ring in (-1, 0, 1):
        for shift in range(-SECTOR_TURN, SECTOR_TURN + 1):
            lead, shared = _agreement(
                probes[ring + 1], reference, turn + shift, start, SECTOR_WIDTH, ALL_RINGS
            )
            gain = lead - SHIFT_COST * shared * (abs(shift) + abs(ring))
            if gain > best:
                best, best_shared, best_ring, best_shift = gain, shared, ring, shift
    lead, shared = _agreement(
        probes[best_ring + 1], reference, turn + best_shift, start, SECTOR_WIDTH, INNER_RINGS
    )
    return best, best_shared, lead - SHIFT_COST * shared * (abs(best_shift) + abs(best_ring)), shared


@njit(cache=True, nogil=True)
def _even_lead(leads: Array, shared: Array) -> float:
    """The total, with no sector far above the median one: a reflection that both eyes show lies in only a few."""
    median = np.inf
    for sector in range(SECTORS):
        rate, below = leads[sector] / (shared[sector] + 1e-6), 0.0
        for other in range(SECTORS):
            below += shared[other] * (leads[other] / (shared[other] + 1e-6) <= rate)
        if 2 * below >= shared.sum():
            median = min(median, rate)
    total = 0.0
    for sector in range(SECTORS):
        total += min(leads[sector], shared[sector] * (median + SECTOR_EXCESS))
    return total


@njit(cache=True, nogil=True)
def similarities(probes: Array, references: Array) -> Array:
    """Agreeing bits less disagreeing ones, over the root of their number: a small overlap proves little.

    One row for the whole iris, and one for its inner rings.
    """
    results, leads, shared = np.empty((2, len(references))), np.empty(SECTORS), np.empty(SECTORS)
    for index in range(len(references)):
        turn = _best_turn(probes[1], references[index])
        inner_lead, inner_shared = 0.0, 0
        for sector in range(SECTORS):
            leads[sector], shared[sector], lead, count = _best_sector(
                probes, references[index], turn, sector * SECTOR_WIDTH
            )
            inner_lead += lead
            inner_shared += count
        results[0, index] = _even_lead(leads, shared) / np.sqrt(shared.sum() + PRIOR_BITS)
        results[1, index] = inner_lead / np.sqrt(inner_shared + PRIOR_BITS)
    return results
