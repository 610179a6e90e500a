"""Where an unrolled finger lay on the sensor."""

import numpy as np

from biomux.sdk import Array
from biomux_plugins.common.line_codes import CELL
from biomux_plugins.finger_vein.region import END_PIXELS, HALF_ARC, SCAN_SIZE, SHEET_SIZE

_KNOTS = np.linspace(0, SCAN_SIZE[0] - 1, 4).round().astype(int)  # an edge is a cubic
_LENGTH, _GIRTH = SHEET_SIZE
_COLUMNS = np.linspace(END_PIXELS, SCAN_SIZE[0] - END_PIXELS, _LENGTH).reshape(-1, CELL).mean(axis=1)
_ANGLES = np.linspace(-HALF_ARC, HALF_ARC, _GIRTH).reshape(-1, CELL).mean(axis=1)
_KNOTS_TO_COLUMNS = np.linalg.solve(np.vander(_KNOTS, 4).T, np.vander(_COLUMNS, 4).T)


def placement_of(edges: Array) -> Array:
    """The rows of the upper edge, then of the lower, at four columns."""
    return edges[:, _KNOTS].ravel()


def same_spots(source: Array, target: Array) -> Array:
    """For each cell of the target's sheet, the (x, y) in the source's cells of the same spot of the sensor."""
    (middle, radius), (source_middle, source_radius) = _axis(target), _axis(source)
    rows = middle + np.sin(_ANGLES)[:, None] * radius
    angles = np.arcsin(np.clip((rows - source_middle) / source_radius, -1, 1))
    y = (angles - _ANGLES[0]) / (_ANGLES[1] - _ANGLES[0])
    return np.dstack(np.broadcast_arrays(np.arange(len(_COLUMNS)), y))


def _axis(placement: Array) -> tuple[Array, Array]:
    upper, lower = placement.reshape(2, -1) @ _KNOTS_TO_COLUMNS
    return (upper + lower) / 2, np.maximum((lower - upper) / 2, 1)
