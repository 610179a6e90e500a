"""The compiled inner loops of the search. They release the GIL."""

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux.sdk.bits import popcount

# Position codes: of a search that takes all, of an empty row, and of a template that names none.
EVERY_POSITION, FREE, ANY_POSITION = -1, 0, 1


@njit(cache=True, nogil=True)
def count_differing_signs(
    signs: Array, probe: Array, wanted: int, positions: Array, distances: Array, tally: Array
) -> None:
    """Fills `distances`, and counts them in `tally`. A row at another position gets the last cell."""
    for row in range(len(distances)):
        distance = np.uint64(0)
        for word in range(len(probe)):
            distance += popcount(signs[row, word] ^ probe[word])
        position = positions[row]
        allowed = position != FREE and (
            wanted == EVERY_POSITION or (position == wanted) | (position == ANY_POSITION)
        )
        distances[row] = np.int64(distance) if allowed else len(tally) - 1
        tally[distances[row]] += 1


@njit(cache=True, nogil=True, fastmath=True)
def cosines_within(
    keys: Array, scales: Array, subjects: Array, probe: Array, distances: Array, limit: int
) -> tuple[Array, Array]:
    """The subjects of the rows no further than `limit`, and their cosines to the probe."""
    rows = np.flatnonzero(distances <= limit)
    cosines = np.empty(len(rows), np.float32)
    for index in range(len(rows)):
        key, total = keys[rows[index]], np.float32(0)
        for column in range(len(probe)):
            total += np.float32(key[column]) * probe[column]
        cosines[index] = total * scales[rows[index]]
    return subjects[rows], cosines
