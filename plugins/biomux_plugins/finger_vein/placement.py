"""Where an unrolled finger lay on the sensor."""

import numpy as np

from biomux.sdk import Array
from biomux_plugins.common.line_codes import CELL
from biomux_plugins.finger_vein.region import END_PIXELS, HALF_ARC, SCAN_SIZE, SHEET_SIZE

_KNOTS = np.linspace(0, SCAN_SIZE[0] - 1, 4).round().astype(int)  # an edge is a cubic
_LENGTH, _GIRTH = SHEET_SIZE
_COLUMNS = np.linspace(END_PIXELS, SCAN_SIZE[0] - END_PIXELS, _LENGTH).reshape(-1, CELL).mean(axis=1)
_ANGLES = np.linspace(-HALF_ARC, HALF_ARC, _GIRTH).reshape(-1, CELL).mean(axis=1)
_CELL_PIXELS, _CELL_RADIANS = _COLUMNS[1] - _COLUMNS[0], _ANGLES[1] - _ANGLES[0]
_KNOTS_TO_COLUMNS = np.linalg.solve(np.vander(_KNOTS, 4).T, np.vander(_COLUMNS, 4).T)


def placement_of(edges: Array) -> Array:
    """The rows of the upper edge, then of the lower, at four columns."""
    return edges[:, _KNOTS].ravel()


def to_sensor(placement: Array, cells: Array) -> Array:
    """From x + iy in the sheet to x + iy in the picture, both in cells' lengths."""
    middle, radius = _axis(placement, cells.real)
    angles = np.clip(_ANGLES[0] + cells.imag * _CELL_RADIANS, -np.pi / 2, np.pi / 2)
    spots: Array = cells.real + 1j * (middle + radius * np.sin(angles)) / _CELL_PIXELS
    return spots


def from_sensor(placement: Array, spots: Array) -> Array:
    middle, radius = _axis(placement, spots.real)
    angles = np.arcsin(np.clip((spots.imag * _CELL_PIXELS - middle) / radius, -1, 1))
    cells: Array = spots.real + 1j * (angles - _ANGLES[0]) / _CELL_RADIANS
    return cells


def _axis(placement: Array, x: Array) -> tuple[Array, Array]:
    edges = placement.reshape(2, -1) @ _KNOTS_TO_COLUMNS
    upper, lower = (np.interp(x, np.arange(len(edge)), edge) for edge in edges)
    return (upper + lower) / 2, np.maximum((lower - upper) / 2, 1)
