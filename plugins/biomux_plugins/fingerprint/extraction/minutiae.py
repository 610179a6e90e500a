"""Minutiae: the points round which the ridge wave's phase makes a whole turn, as one more ridge begins."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.ridges import BLOCK, PERIOD

MOST_MINUTIAE = 100
"""At most 128: the matcher keeps an index in seven bits."""
OTHER, ENDING, BIFURCATION = range(3)
_MOST_CANDIDATES = 600
_MARGIN = 0.7 * PERIOD
_BREAK_LENGTH = 0.9 * PERIOD
_CROWD_RADIUS = 2.2 * PERIOD
_LEAST_RELIABILITY = 0.06


class Minutiae(NamedTuple):
    """Places are x + iy with y down. An angle points to the side that has one ridge more."""

    places: Array
    angles: Array
    kinds: Array
    reliabilities: Array

    def best(self) -> "Minutiae":
        """The most reliable, then the most central, as many as a template holds."""
        order = np.lexsort(
            (np.abs(self.places - self.places.sum() / max(len(self.places), 1)), -self.reliabilities)
        )
        return Minutiae(*(column[order[:MOST_MINUTIAE]] for column in self))


def find_minutiae(wave: Array, direction: Array, outline: Array, clarity: Array) -> Minutiae:
    depth = cv2.distanceTransform(np.pad(outline, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] * BLOCK
    turns = _phase_turns(wave, direction, depth > _MARGIN)
    rows, columns = np.nonzero(turns)
    clearest = np.argsort(-clarity[rows // BLOCK, columns // BLOCK], kind="stable")[:_MOST_CANDIDATES]
    rows, columns = rows[clearest], columns[clearest]
    places = columns + 0.5 + 1j * (rows + 0.5)
    headings = direction[rows, columns] * turns[rows, columns]
    block = rows // BLOCK, columns // BLOCK
    apart = np.abs(places[:, None] - places) + np.diag(np.full(len(places), np.inf))
    opposed = (headings[:, None] * headings.conj()).real < 0
    broken = ((apart < _BREAK_LENGTH) & opposed).any(axis=1)
    crowd = np.exp(-((apart / _CROWD_RADIUS) ** 2)).sum(axis=1)
    reliabilities = clarity[block] * np.minimum(depth[block] / (2.5 * _MARGIN), 1) / (1 + crowd**2)
    ahead = places + headings * PERIOD / 2
    on_ridge = wave.real[ahead.imag.round().astype(int), ahead.real.round().astype(int)] > 0
    found = Minutiae(places, np.angle(headings), np.where(on_ridge, ENDING, BIFURCATION), reliabilities)
    return Minutiae(*(column[~broken & (reliabilities > _LEAST_RELIABILITY)] for column in found)).best()


@njit(cache=True, nogil=True)
def _phase_turns(wave: Array, direction: Array, inside: Array) -> Array:
    """By pixel, the whole turns (-1, 0 or 1) of the phase round the square below and right of it."""
    turns = np.zeros(wave.shape, np.int8)
    for row in range(BLOCK, wave.shape[0] - BLOCK - 1):
        for column in range(BLOCK, wave.shape[1] - BLOCK - 1):
            if not inside[row // BLOCK, column // BLOCK]:
                continue
            last, crossings = wave[row, column], 0
            for down, across in ((0, 1), (1, 1), (1, 0), (0, 0)):
                value = wave[row + down, column + across]
                agreement = (direction[row + down, column + across] * direction[row, column].conjugate()).real
                if abs(agreement) < 0.8:  # the very centre of a core or delta has no phase
                    crossings = 0
                    break
                if agreement < 0:
                    value = value.conjugate()
                if (last.imag < 0) != (value.imag < 0):
                    swept = (value * last.conjugate()).imag
                    if (swept > 0) == (last.imag < 0):
                        crossings += 1 if swept > 0 else -1
                last = value
            turns[row, column] = crossings
    return turns
