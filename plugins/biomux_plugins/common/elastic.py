"""Compares line codes whose skin has shifted, turned and stretched.

The reference is cut into blocks of 8 x 8 cells, one 64-bit word a plane. Every block is scored at every
shift of the probe. Dynamic programming then gives each block its own shift, within one cell of its
neighbour's: first along each row of blocks towards the middle column, then along that column.
Scores are 16-bit, so a code has fewer than 32,768 cells over all its planes.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux.sdk.bits import popcount
from biomux_plugins.common.line_codes import ORIENTATIONS

BLOCK = 8
_STEP_COST = 16  # in agreeing cells
_FEWEST_KNOWN = 0.6  # a sparser code agrees more by chance, so it counts as this full
_NEVER = -(2**14)


class Reach(NamedTuple):
    """The largest shift in cells."""

    down: int
    across: int
    overlap_power: float = 0.5
    """An agreement is divided by this power of the overlap. The root evens out how chance agreement spreads."""
    scale: float = 1.0
    """Keeps strangers' similarities where galleries' own curves have them, though the power has changed."""


def pack_blocks(code: Array) -> bytes:
    """A planes x rows x columns code of -1, 0 and 1 as words [column, row, plane, sign or known]."""
    planes, rows, columns = code.shape
    bits = np.stack([code > 0, code != 0]).reshape(2, planes, rows // BLOCK, BLOCK, columns // BLOCK, BLOCK)
    return np.packbits(bits.transpose(4, 2, 1, 0, 3, 5), bitorder="little").tobytes()


def unpack_blocks(packed: bytes, shape: tuple[int, int, int]) -> Array:
    planes, rows, columns = shape
    bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").view(np.int8)
    blocks = bits.reshape(columns // BLOCK, rows // BLOCK, planes, 2, BLOCK, BLOCK)
    positive, known = blocks.transpose(3, 2, 1, 4, 0, 5).reshape(2, *shape)
    code: Array = 2 * positive - known
    return code


class ShiftedCode:
    """A probe's code at every shift within reach. It takes longer to lay out than to compare."""

    def __init__(self, code: Array, reach: Reach) -> None:
        planes, rows, columns = code.shape
        down, across = reach.down + 1, reach.across + 1  # the outermost ring of shifts is a fence
        padded = np.pad(code, ((0, 0), (down, down), (across, across)))
        self._windows = _windows(padded, columns // BLOCK, 2 * across + 1)
        self._links = _links(rows // BLOCK, columns // BLOCK)
        self._weights = _shift_weights((rows, columns), reach)
        self._unshifted = across + 1j * down
        self._words_shape = columns // BLOCK, rows // BLOCK, planes, 2
        self._known, self._cells = np.count_nonzero(code), code.size

    def similarities(self, references: bytes) -> Array:
        """The cosine, after alignment, with packed codes of the same shape laid end to end."""
        words = self._words(references)
        agreements = _best_agreements(self._windows, words, self._links, self._weights)
        known = self._known * np.bitwise_count(words[..., 1]).sum(axis=(1, 2, 3), dtype=np.float64)
        similarities: Array = agreements / np.maximum(np.sqrt(known), _FEWEST_KNOWN * self._cells)
        return similarities

    def block_shifts(self, reference: bytes) -> tuple[float, Array]:
        """The best agreement, and the x + iy in cells by which it moves each block, as rows x columns."""
        (words,) = self._words(reference)
        agreement, shifts = _best_shifts(self._windows, words, self._links, self._weights)
        down, across = np.divmod(shifts.reshape(words.shape[:2]).T, self._weights.shape[1])
        return agreement, across + 1j * down - self._unshifted

    def _words(self, packed: bytes) -> Array:
        return np.frombuffer(packed, "<u8").reshape(-1, *self._words_shape)


@cache
def _shift_weights(cells: tuple[int, int], reach: Reach) -> Array:
    """They put all shifts on one scale."""
    down, across = (
        1 - abs(np.arange(-far, far + 1)) / size for far, size in zip(reach[:2], cells, strict=True)
    )
    return np.pad(reach.scale * np.outer(down, across) ** -reach.overlap_power, 1)


@cache
def _links(rows: int, columns: int) -> Array:
    """Pairs of neighbouring blocks, each pointing towards the middle block, the outermost first."""

    def inwards(line: Array) -> list[tuple[int, int]]:
        middle = len(line) // 2
        return [*pairwise(line[: middle + 1]), *pairwise(line[middle:][::-1])]

    blocks = np.arange(rows * columns).reshape(columns, rows).T
    return np.array([link for line in (*blocks, blocks[:, columns // 2]) for link in inwards(line)])


@njit(cache=True, nogil=True)
def _windows(padded: Array, block_columns: int, shifts: int) -> Array:
    """Every 8 x 8 window as words, so laid out that all the shifts of one block are contiguous."""
    planes, rows, columns = padded.shape
    windows = np.empty((block_columns, planes, 2, (rows - BLOCK + 1) * shifts), np.uint64)
    for plane in range(planes):
        signs, knowns = np.zeros(columns, np.uint64), np.zeros(columns, np.uint64)
        for y in range(rows):
            sign = known = 0
            for x in range(columns):
                sign = sign >> 1 | (padded[plane, y, x] > 0) << 7
                known = known >> 1 | (padded[plane, y, x] != 0) << 7
                signs[x] = signs[x] >> np.uint64(8) | np.uint64(sign) << np.uint64(56)
                knowns[x] = knowns[x] >> np.uint64(8) | np.uint64(known) << np.uint64(56)
            if y >= BLOCK - 1:
                for column in range(block_columns):
                    at, x = (y - BLOCK + 1) * shifts, column * BLOCK + BLOCK - 1
                    _copy(signs[x:], windows[column, plane, 0, at : at + shifts])
                    _copy(knowns[x:], windows[column, plane, 1, at : at + shifts])
    return windows


@njit(cache=True, nogil=True, inline="always")
def _copy(source: Array, target: Array) -> None:
    """Several times as fast as Numba's assignment to a slice."""
    for at in range(len(target)):
        target[at] = source[at]


@njit(cache=True, nogil=True)
def _best_agreements(windows: Array, references: Array, links: Array, weights: Array) -> Array:
    count, columns, rows, _, _ = references.shape
    best = np.zeros(count)
    scores = np.empty((columns * rows, weights.size), np.int16)
    for index in range(count):
        best[index], _ = _align(windows, references[index], links, weights, scores)
    return best


@njit(cache=True, nogil=True)
def _best_shifts(windows: Array, reference: Array, links: Array, weights: Array) -> tuple[float, Array]:
    """Retraces the steps that `_align` took, from the middle block outwards."""
    pitch = weights.shape[1]
    scores = np.empty((len(links) + 1, weights.size), np.int16)
    agreement, middle = _align(windows, reference, links, weights, scores)
    shifts = np.full(len(scores), middle, np.int64)
    for block, neighbour in links[::-1]:
        best = _NEVER
        for down in range(-1, 2):
            for across in range(-1, 2):
                shift = shifts[neighbour] + down * pitch + across
                score = scores[block, shift] - _STEP_COST * (abs(down) + abs(across))
                if score > best:
                    best, shifts[block] = score, shift
    return agreement, shifts


@njit(cache=True, nogil=True)
def _align(
    windows: Array, reference: Array, links: Array, weights: Array, scores: Array
) -> tuple[float, int]:
    """The best agreement and the middle block's shift. Each block's `scores` then include the blocks beyond it."""
    rows, pitch, weights = reference.shape[1], weights.shape[1], weights.ravel()
    spare = np.empty(len(weights), np.int16)
    for block in range(len(scores)):
        column, row = divmod(block, rows)
        _score_block(reference[column, row], windows[column], row * BLOCK * pitch, scores[block])
    for link in range(len(links)):
        _add_best_step(scores[links[link, 0]], scores[links[link, 1]], spare, pitch)
    totals, highest, middle = scores[links[-1, 1]], 0.0, len(weights) // 2
    for shift in range(len(weights)):
        if totals[shift] * weights[shift] > highest:
            highest, middle = totals[shift] * weights[shift], shift
    return highest, middle


@njit(cache=True, nogil=True)
def _score_block(block: Array, windows: Array, start: int, scores: Array) -> None:
    """Unsigned indices and a constant number of planes let the compiler take many shifts at once."""
    for shift in range(len(scores)):
        at, agreement = np.uint64(start) + np.uint64(shift), np.uint64(0)
        for plane in range(ORIENTATIONS):
            both = windows[plane, 1, at] & block[plane, 1]
            agreement += popcount(both) - np.uint64(2) * popcount(
                (windows[plane, 0, at] ^ block[plane, 0]) & both
            )
        scores[shift] = agreement


@njit(cache=True, nogil=True)
def _add_best_step(source: Array, target: Array, spare: Array, pitch: int) -> None:
    """Adds to each shift of `target` the best score of `source` within one cell, less the step's cost."""
    source[:pitch] = source[-pitch:] = source[::pitch] = source[pitch - 1 :: pitch] = _NEVER
    spare[:] = 0
    _add_best_of_three(source, spare[1:], 1)
    _add_best_of_three(spare, target[pitch:], pitch)


@njit(cache=True, nogil=True)
def _add_best_of_three(source: Array, target: Array, stride: int) -> None:
    here, after = source[stride:], source[2 * stride :]
    for at in range(len(after)):
        target[at] += max(here[at], np.int16(max(source[at], after[at]) - _STEP_COST))
