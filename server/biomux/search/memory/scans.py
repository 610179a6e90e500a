"""The compiled inner loops of the search. They release the GIL."""

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux.sdk.bits import popcount

# Position codes: of a search that takes all, of an empty row, and of a template that names none.
EVERY_POSITION, FREE, ANY_POSITION = -1, 0, 1
WORDS_A_PASS = 8
"""Signs lie as [pass, word, row]. Memory is fastest when several runs are read side by side."""
TALLY_EVERY = 7
"""A sample of the rows is enough to choose how far to look."""


@njit(cache=True, nogil=True)
def count_differing_signs(
    signs: Array, probe: Array, wanted: int, positions: Array, distances: Array, tally: Array
) -> None:
    """Adds to `distances`, and counts a sample in `tally`. A row at another position gets the last cell."""
    for part in range(len(probe)):
        words, probe_words = signs[part], probe[part].copy()  # a copy can stay in registers
        for row in range(len(distances)):
            distance = np.uint64(0)
            for word in range(WORDS_A_PASS):
                distance += popcount(words[word, row] ^ probe_words[word])
            distances[row] += distance
    for row in range(len(distances)):
        position = positions[row]
        fits = (wanted == EVERY_POSITION) | (position == wanted) | (position == ANY_POSITION)
        distances[row] = distances[row] if fits & (position != FREE) else len(tally) - 1
    for distance in distances[::TALLY_EVERY]:
        tally[distance] += 1


@njit(cache=True, nogil=True, fastmath=True)
def cosines_within(
    keys: Array, scales: Array, subjects: Array, probe: Array, distances: Array, limit: int
) -> tuple[Array, Array]:
    """The subjects of the rows no further than `limit`, and their cosines to the probe."""
    rows, found = np.empty(len(distances), np.uint32), 0
    for row in range(len(distances)):
        if distances[row] <= limit:
            rows[found] = row
            found += 1
    cosines = np.empty(found, np.float32)
    for index in range(found):
        key, total = keys[rows[index]], np.float32(0)
        for column in range(len(probe)):
            total += np.float32(key[column]) * probe[column]
        cosines[index] = total * scales[rows[index]]
    return subjects[rows[:found]], cosines
