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


def prepared(probe: Array) -> Array:
    """The code wrapped round for turning: one ring inwards, as it is, and one ring outwards."""
    margin = MAX_TURN + SECTOR_TURN
    wrapped = np.pad(probe, ((0, 0), (margin, margin)), mode="wrap")
    ring = np.uint64(BITS_A_RING)
    return np.stack([wrapped >> ring, wrapped, wrapped << ring])


@njit(cache=True, nogil=True, inline="always")
def _agreement(probe: Array, reference: Array, turn: int, start: int, length: int) -> tuple[int, int]:
    """The lead of agreeing bits, and how many bits both codes trust."""
    probe_bits, probe_trust = probe[0, start + turn :], probe[1, start + turn :]
    bits, trust = reference[0, start:], reference[1, start:]
    differing = shared = 0
    for column in range(length):
        both = probe_trust[column] & trust[column]
        differing += popcount(np.int64((probe_bits[column] ^ bits[column]) & both))
        shared += popcount(np.int64(both))
    return shared - 2 * differing, shared


@njit(cache=True, nogil=True)
def _best_turn(probe: Array, reference: Array) -> int:
    best, best_turn = -np.inf, 0
    for turn in range(SECTOR_TURN, SECTOR_TURN + 2 * MAX_TURN + 1):
        lead, shared = _agreement(probe, reference, turn, 0, COLUMNS)
        similarity = lead / np.sqrt(shared + PRIOR_BITS)
        if similarity > best:
            best, best_turn = similarity, turn
    return best_turn


@njit(cache=True, nogil=True)
def _best_sector(probes: Array, reference: Array, turn: int, start: int) -> tuple[float, int]:
    best, best_shared = -np.inf, 0
    for ring in (-1, 0, 1):
        for shift in range(-SECTOR_TURN, SECTOR_TURN + 1):
            lead, shared = _agreement(probes[ring + 1], reference, turn + shift, start, SECTOR_WIDTH)
            gain = lead - SHIFT_COST * shared * (abs(shift) + abs(ring))
            if gain > best:
                best, best_shared = gain, shared
    return best, best_shared


@njit(cache=True, nogil=True)
def similarities(probes: Array, references: Array) -> Array:
    """Agreeing bits less disagreeing ones, over the root of their number: a small overlap proves little."""
    results = np.empty(len(references))
    for index in range(len(references)):
        turn = _best_turn(probes[1], references[index])
        lead, overlap = 0.0, 0
        for start in range(0, COLUMNS, SECTOR_WIDTH):
            gain, shared = _best_sector(probes, references[index], turn, start)
            lead += gain
            overlap += shared
        results[index] = lead / np.sqrt(overlap + PRIOR_BITS)
    return results
