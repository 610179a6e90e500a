"""Where an unrolled finger lay on the sensor."""

import math

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux_plugins.common.line_codes import CELL
from biomux_plugins.finger_vein.region import END_PIXELS, HALF_ARC, SCAN_SIZE, SHEET_SIZE

_KNOTS = np.linspace(0, SCAN_SIZE[0] - 1, 4).round().astype(int)  # an edge is a cubic
_LENGTH, _GIRTH = SHEET_SIZE
_COLUMNS = np.linspace(END_PIXELS, SCAN_SIZE[0] - END_PIXELS, _LENGTH).reshape(-1, CELL).mean(axis=1)
_ANGLES = np.linspace(-HALF_ARC, HALF_ARC, _GIRTH).reshape(-1, CELL).mean(axis=1)
_CELL_PIXELS, _CELL_RADIANS = float(_COLUMNS[1] - _COLUMNS[0]), float(_ANGLES[1] - _ANGLES[0])
_FIRST_ANGLE = float(_ANGLES[0])
_KNOTS_TO_COLUMNS = np.linalg.solve(np.vander(_KNOTS, 4).T, np.vander(_COLUMNS, 4).T)


def placement_of(edges: Array) -> Array:
    """The rows of the upper edge, then of the lower, at four columns."""
    return edges[:, _KNOTS].ravel()


def to_sensor(placement: Array, cells: Array) -> Array:
    """From x + iy in the sheet to x + iy in the picture, both in cells' lengths."""
    x, y, middle, radius = _with_axis(placement.reshape(2, -1) @ _KNOTS_TO_COLUMNS, cells)
    angles = np.clip(_FIRST_ANGLE + y * _CELL_RADIANS, -np.pi / 2, np.pi / 2)
    spots: Array = x + 1j * ((middle + radius * np.sin(angles)) / _CELL_PIXELS)
    return spots


def from_sensor(placement: Array, spots: Array) -> Array:
    x, y, middle, radius = _with_axis(placement.reshape(2, -1) @ _KNOTS_TO_COLUMNS, spots)
    angles = np.arcsin(np.clip((y * _CELL_PIXELS - middle) / radius, -1, 1))
    cells: Array = x + 1j * ((angles - _FIRST_ANGLE) / _CELL_RADIANS)
    return cells


@njit(cache=True, nogil=True)
def _with_axis(edges: Array, points: Array) -> Array:
    """Each point's x and y, and the finger's middle and radius there. Single precision makes sines fast."""
    found, last = np.empty((4, *points.shape), np.float32), edges.shape[1] - 1
    for row, column in np.ndindex(*points.shape):
        point = points[row, column]
        x = min(max(float(point.real), 0.0), last)
        left = min(math.floor(x), last - 1)
        upper = edges[0, left] + (x - left) * (edges[0, left + 1] - edges[0, left])
        lower = edges[1, left] + (x - left) * (edges[1, left + 1] - edges[1, left])
        found[0, row, column], found[1, row, column] = point.real, point.imag
        found[2, row, column], found[3, row, column] = (upper + lower) / 2, max((lower - upper) / 2, 1)
    return found
