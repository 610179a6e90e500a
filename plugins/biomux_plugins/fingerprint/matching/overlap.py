"""What two aligned prints say where they overlap: do their ridges agree, and which minutiae have no mate?"""

import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.prints import CELL
from biomux_plugins.fingerprint.matching.layout import (
    ANGLE,
    CLARITY,
    RELIABILITY,
    SPACING,
    SPACING_STEPS,
    TURNS,
    X,
    Y,
)
from biomux_plugins.fingerprint.matching.pairing import compiled, f32, least

_WORST_BEND = f32(0.4)
# A small overlap proves little, so each mean starts from this many cells that are as unlike as strangers'.
_DOUBT_CELLS = 4.0
_STRANGERS_BEND = 0.15
_STRANGERS_SPACING = 0.08


@compiled
def anchored_cells(probe: Array, field: Array) -> Array:
    """A row for every other cell of a print: its nearest minutia, x and y from there, flow, clarity, spacing."""
    cells, count, distances = np.empty((field[0].size, 7), f32), 0, np.empty(probe.shape[1], f32)
    for row in range(field.shape[1]):
        for column in range(row % 2, field.shape[2], 2):
            if field[CLARITY, row, column]:
                x, y = f32((column + 0.5) * CELL), f32((row + 0.5) * CELL)
                for each in range(len(distances)):
                    distances[each] = (x - probe[X, each]) ** 2 + (y - probe[Y, each]) ** 2
                nearest, flow = least(distances, len(distances)), TURNS[field[ANGLE, row, column]]
                cell = cells[count]
                cell[0], cell[1], cell[2] = nearest, x - probe[X, nearest], y - probe[Y, nearest]
                cell[3], cell[4] = flow.real, flow.imag
                cell[5], cell[6] = field[CLARITY, row, column] / 255, field[SPACING, row, column]
                count += 1
    return cells[:count]


@compiled
def ridge_differences(
    cells: Array, warp: Array, field: Array
) -> tuple[np.floating, np.floating, np.floating, Array]:
    """The clear overlap's width; how its ridges differ in direction and spacing; and the probe's clarity by cell."""
    rows, columns = field.shape[1:]
    covered = np.zeros((rows, columns + 1), f32)
    area = bend = spaced = gaps = squares = f32(0)
    for index in range(len(cells)):
        nearest, x, y = int(cells[index, 0]), cells[index, 1], cells[index, 2]
        cosine, sine = warp[2, nearest], warp[3, nearest]
        across = (warp[0, nearest] + cosine * x - sine * y) * f32(1 / CELL)
        down = (warp[1, nearest] + sine * x + cosine * y) * f32(1 / CELL)
        if not (0 <= across < columns and 0 <= down < rows):
            continue
        row, column = int(down), int(across)
        covered[row, column] = covered[row, column + 1] = cells[index, 5]
        weight = cells[index, 5] * f32(field[CLARITY, row, column]) * f32(1 / 255)
        flow = TURNS[field[ANGLE, row, column]]
        turn_x = flow.real * cells[index, 3] + flow.imag * cells[index, 4]
        turn_y = flow.imag * cells[index, 3] - flow.real * cells[index, 4]
        agreement = turn_x * (cosine * cosine - sine * sine) + turn_y * f32(2) * cosine * sine
        area += weight
        bend += weight * min(f32(1) - agreement / (cosine * cosine + sine * sine + f32(1e-6)), _WORST_BEND)
        if cells[index, 6] and field[SPACING, row, column]:
            gap = (cells[index, 6] - f32(field[SPACING, row, column])) * f32(1 / SPACING_STEPS)
            spaced += weight
            gaps += weight * gap
            squares += weight * gap * gap
    scatter = squares - gaps * gaps / (spaced + 1e-6)
    return (
        np.sqrt(2.0 * area),  # only every other cell is visited
        (bend + _DOUBT_CELLS * _STRANGERS_BEND) / (area + _DOUBT_CELLS),
        np.sqrt((scatter + _DOUBT_CELLS * _STRANGERS_SPACING**2) / (spaced + _DOUBT_CELLS)),
        covered,
    )


@compiled
def unpaired_weight(
    probe: Array, reference: Array, mates: Array, warp: Array, field: Array, covered: Array
) -> float:
    """The minutiae with no mate, each counted by its reliability and the other print's clarity there."""
    total, paired = 0.0, np.zeros(reference.shape[1], np.bool_)
    for own in range(len(mates)):
        if mates[own] >= 0:
            paired[mates[own]] = True
        elif 0 <= warp[0, own] < field.shape[2] * CELL and 0 <= warp[1, own] < field.shape[1] * CELL:
            row, column = (
                min(int(warp[1, own] / CELL), field.shape[1] - 1),
                min(int(warp[0, own] / CELL), field.shape[2] - 1),
            )
            total += probe[RELIABILITY, own] * field[CLARITY, row, column] / 255
    for other in range(len(paired)):
        row, column = int(reference[Y, other] / CELL), int(reference[X, other] / CELL)
        if not paired[other] and 0 <= row < covered.shape[0] and 0 <= column < covered.shape[1]:
            total += reference[RELIABILITY, other] * covered[row, column]
    return total
