"""The similarity of two prints: the evidence for and against their best alignment."""

from collections import defaultdict
from collections.abc import Sequence
from math import log

import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.cylinders import cylinder_likeness
from biomux_plugins.fingerprint.layout import (
    ANGLE,
    CLARITY,
    KIND,
    RELIABILITY,
    SPACING,
    TURNS,
    X,
    Y,
    pack,
    parts,
    scale_of,
    unpack,
)
from biomux_plugins.fingerprint.pairing import compiled, f32, grow_pairs, least, seed_pairs
from biomux_plugins.fingerprint.prints import CELL

_SEEDS = 2
_ZOOM_STEP = 0.06
_MOST_ZOOM_STEPS = 10
_WEIGHTS = np.array([0.295, -0.004, -0.007, -0.585, -8.42, 0.026, 0.403, 0.197, -0.08, 8.089, -1.362, 0.44])
_TERMS = len(_WEIGHTS)


def similarities(probe: bytes, references: Sequence[bytes]) -> Array:
    return (evidence(probe, references) * _WEIGHTS).sum(axis=1)


def evidence(probe: bytes, references: Sequence[bytes]) -> Array:
    """References x terms."""
    true_scale, period = scale_of(probe)
    by_zoom = defaultdict(list)
    for index, reference in enumerate(references):
        its_scale, its_period = scale_of(reference)
        # An estimated dpi is off by as much as the finger's ridges are unusual, which the other print shows.
        differs = its_scale != true_scale and period and its_period
        by_zoom[round(log(its_period / period) / _ZOOM_STEP) if differs else 0].append(index)
    terms = np.empty((len(references), _TERMS))
    for steps, indices in by_zoom.items():
        zoomed = pack(unpack(probe).zoomed(np.exp(steps * _ZOOM_STEP))) if steps else probe
        chosen = [references[index] for index in indices]
        joined, ends = np.frombuffer(b"".join(chosen), np.uint8), np.cumsum([len(each) for each in chosen])
        terms[indices] = _evidence(np.frombuffer(zoomed, np.uint8), joined, ends)
    return terms


@compiled
def _evidence(packed: Array, references: Array, ends: Array) -> Array:
    words, probe, field = parts(packed)
    cells = _cells(probe, field)
    terms = np.zeros((len(ends), _TERMS))
    for index in range(len(ends)):
        its_words, reference, its_field = parts(references[ends[index - 1] if index else 0 : ends[index]])
        likeness = cylinder_likeness(words, its_words)
        owns, others, support = seed_pairs(likeness, probe, reference)
        doubt = np.empty(len(support), f32)
        for each in range(len(support)):
            doubt[each] = 1 / (support[each] + 1e-3)
        best = -1e9
        for _ in range(_SEEDS):
            seed = least(doubt, len(doubt))
            mates, warp, odds = grow_pairs(likeness, probe, reference, owns[seed], others[seed])
            for each in range(len(doubt)):
                if mates[owns[each]] == others[each]:
                    doubt[each] = 1e9
            found = np.zeros(_TERMS)
            found[0] = odds
            found[11] = np.log(support[seed] + 1e-3)
            _weigh(found, likeness, probe, cells, reference, its_field, mates, warp)
            total = 0.0
            for term in range(_TERMS):
                total += found[term] * _WEIGHTS[term]
            if total > best:
                best = total
                for term in range(_TERMS):
                    terms[index, term] = found[term]
    return terms


@compiled
def _cells(probe: Array, field: Array) -> Array:
    """Every other cell of the print: its nearest minutia, the way from there, and the field's values."""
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
def _weigh(terms, likeness, probe, cells, reference, field, mates, warp):
    rows, columns = field.shape[1:]
    covered = np.zeros((rows + 1, columns + 1), f32)
    area = bend = n = s1 = s2 = f32(0)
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
        turn_x, turn_y = (
            flow.real * cells[index, 3] + flow.imag * cells[index, 4],
            flow.imag * cells[index, 3] - flow.real * cells[index, 4],
        )
        agreement = (turn_x * (cosine * cosine - sine * sine) + turn_y * f32(2) * cosine * sine) / (
            cosine * cosine + sine * sine + f32(1e-6)
        )
        area += weight
        bend += weight * min(f32(1) - agreement, f32(0.4))
        if cells[index, 6] and field[SPACING, row, column]:
            gap = (cells[index, 6] - f32(field[SPACING, row, column])) * f32(1 / 128)
            n += weight
            s1 += weight * gap
            s2 += weight * gap * gap
    terms[1], terms[2] = area, bend
    terms[3] = (bend + 1.5) / (area + 10)
    terms[4] = np.sqrt((max(s2 - s1 * s1 / (n + 1e-6), 0) + 0.03) / (n + 5))
    paired = np.zeros(reference.shape[1], np.bool_)
    for own in range(len(mates)):
        other = mates[own]
        if other >= 0:
            paired[other] = True
            terms[5] += 1
            terms[6] += likeness[own, other]
            if probe[KIND, own] and reference[KIND, other]:
                terms[7] += min(probe[RELIABILITY, own], reference[RELIABILITY, other]) * (
                    1 if probe[KIND, own] == reference[KIND, other] else -1
                )
        elif 0 <= warp[0, own] < columns * CELL and 0 <= warp[1, own] < rows * CELL:
            terms[8] += (
                probe[RELIABILITY, own]
                * field[CLARITY, int(warp[1, own] / CELL), int(warp[0, own] / CELL)]
                / 255
            )
    for other in range(len(paired)):
        if not paired[other]:
            row, column = (
                min(int(reference[Y, other] / CELL), rows),
                min(int(reference[X, other] / CELL), columns),
            )
            terms[8] += reference[RELIABILITY, other] * covered[row, column]
    terms[9] = terms[5] / (terms[5] + terms[8] + 4)
    terms[10] = np.log(len(mates) * len(paired))
