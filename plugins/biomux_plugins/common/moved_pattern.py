"""Measures how much of two codes' agreement could be a sensor's pattern that was cropped at another place.

Such a pattern moves as one piece, and skin bends. So a rigid move is fitted to the elastic alignment: what
agrees under it is in doubt, and what leans away from it is evidence of skin.
Points are complex numbers x + iy. Codes are float32, rows x columns x planes.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from biomux.sdk import Array
from biomux_plugins.common.elastic import BLOCK
from biomux_plugins.common.sensor_pattern import cell_grid, chance_evidence, drift_evidence, leans, sampled

Chart = Callable[[Array], Array]

_STRAY_CELLS = 0.7  # a block further than this from the move counts for less
_REWEIGHTINGS = 5
_MOST_REFINEMENTS = 6
_SETTLED_CELLS = 0.1
_LEAN_PER_CELL = 2.0  # of the agreement
_LEAST_AGREEMENT = 0.06
_SURE_AGREEMENT = 0.2
_BEND_DEGREE = 4
_BEND_SPREAD = 0.9  # of the drift's
_DIRT_STEPS = (2.5, 3.0, 4.5, 8.0, 12.0)
# A residue of skin adds much while each capture looks clean.
_ADDED_TO_CROPS = (0.18, 0.19, 0.25, 0.45, 0.55)
_ADDED_TO_PLACED = (0.12, 0.14, 0.25, 0.26, 0.4)  # less, since finding a region resamples the dirt
_SIMILARITY_PER_RIGID = (0.7, 0.7, 0.85, 1, 1)
_SHARE_OF_CHANCE = (1, 0.7, 0, -1, -2)  # heavy dirt may explain more than the fit has found
# A similarity this much higher than dirt explains is doubted less, and then not at all.
_BEYOND_DIRT = (0.02, 0.08)


class Frames(NamedTuple):
    """How the cells of two regions lie on the sensor."""

    reference_to_sensor: Chart
    probe_to_sensor: Chart
    sensor_to_probe: Chart
    rows_known: bool = True
    """False if the reference's rows may have been anywhere, as a finger's of unknown outline.

    So free a move would explain most true pairs. Only a pattern that keeps its columns is then sought.
    """


AS_CROPPED = Frames(np.asarray, np.asarray, np.asarray)


class RigidFit(NamedTuple):
    agreement: float
    bending: float
    """Evidence that it is skin that agrees."""


def most_added(excess: float, dirt: float, placed: bool, least: float = 0.0) -> float:
    """How much of a similarity's `excess` over an ordinary one may come from dirt that measures `dirt`."""
    most = max(least, float(np.interp(dirt, _DIRT_STEPS, _ADDED_TO_PLACED if placed else _ADDED_TO_CROPS)))
    return float(most * np.interp(excess - most, _BEYOND_DIRT, (1, 0)))


def rigid_share(agreement: float, chance: float, dirt: float) -> float:
    """The similarity that a rigid agreement accounts for, beyond the `chance` one of clean strangers."""
    beyond_chance = agreement - chance * np.interp(dirt, _DIRT_STEPS, _SHARE_OF_CHANCE)
    return float(beyond_chance * np.interp(dirt, _DIRT_STEPS, _SIMILARITY_PER_RIGID))


def rigid_fit(reference: Array, probe: Array, targets: Array, frames: Frames, spread: float) -> RigidFit:
    """`targets` holds the place in the probe of each block's centre, and `spread` is as in `drift_evidence`."""
    cells = cell_grid(reference.shape[:2])
    spots, sources = frames.reference_to_sensor(cells), frames.reference_to_sensor(block_centres(cells))
    moves = _moves(spots, frames.rows_known)
    solver = _solver(moves)

    def refined(amounts: Array) -> RigidFit:
        for _ in range(_MOST_REFINEMENTS):
            moved = sampled(probe, frames.sensor_to_probe(spots + (amounts @ moves).reshape(spots.shape)))
            agreement, lean = float(np.mean(reference * moved)), leans(reference, moved).ravel()
            step, slope = (solver @ lean).real, _LEAN_PER_CELL * max(agreement, _LEAST_AGREEMENT)
            if np.mean(abs(explained := step @ moves)) < _SETTLED_CELLS * slope:
                # Only what the codes don't share leans by chance.
                chance = _BEND_SPREAD * spread * max(1 - agreement, 0.5)
                if not frames.rows_known:
                    return RigidFit(agreement, drift_evidence(reference, moved, chance))
                terms = abs(_bends(cells.shape) @ (lean - explained))
                return RigidFit(agreement, chance_evidence(terms / chance, 2 * len(terms) - len(moves)))
            amounts = amounts + step / slope
        return RigidFit(agreement, 0.0)  # around a move that is still off, a rigid pattern leans too

    last = cells[-1, -1]
    inside = (targets.real > 0) & (targets.real < last.real) & (targets.imag > 0) & (targets.imag < last.imag)
    shifts = frames.probe_to_sensor(targets) - sources
    turned, level = _starts(_moves(sources, frames.rows_known), shifts.ravel(), inside.ravel() + 1e-3)
    fit = refined(turned)
    return (
        fit if fit.agreement > _SURE_AGREEMENT else max(fit, refined(level), key=lambda each: each.agreement)
    )


def block_centres(cells: Array) -> Array:
    return cells[::BLOCK, ::BLOCK] + (BLOCK - 1) / 2 * (1 + 1j)


def _moves(spots: Array, rows_known: bool) -> Array:
    """The ways in which a pattern can move, as each spot's step: shifts, a turn and a change of scale."""
    z = spots.ravel() / 50
    if rows_known:
        return np.array([z**0, 1j * z**0, z, 1j * z])
    x, y = z.real, z.imag
    return 1j * np.array([x**0, x, x**2, x**3, y, x * y, y**2])


def _solver(moves: Array, weights: Array | float = 1.0) -> Array:
    """Times a field of steps, its real part is the amount of each move that fits them best."""
    weighted = moves.conj() * weights
    solver: Array = np.linalg.inv((weighted @ moves.T).real + 1e-9 * np.eye(len(moves))) @ weighted
    return solver


def _starts(moves: Array, shifts: Array, trust: Array) -> tuple[Array, Array]:
    """The amounts of the move that most blocks follow, and of their commonest shift. Unmarked blocks wander."""
    weights = trust * _nearness(shifts - shifts[np.argmax(_nearness(shifts[:, None] - shifts) @ trust)])
    shift = np.average(shifts, weights=weights)
    for _ in range(_REWEIGHTINGS):
        amounts = (_solver(moves, weights) @ shifts).real
        weights = trust * _nearness(amounts @ moves - shifts)
    return amounts, (_solver(moves).sum(axis=1) * shift).real


def _nearness(gaps: Array) -> Array:
    nearness: Array = 1 / (1 + abs(gaps / _STRAY_CELLS) ** 2)
    return nearness


@cache
def _bends(shape: tuple[int, int]) -> Array:
    """Orthogonal polynomials over the cells, each of which takes a weighted mean."""
    y, x = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij"))
    powers = [x**a * y ** (degree - a) for degree in range(_BEND_DEGREE + 1) for a in range(degree + 1)]
    bends: Array = np.linalg.qr(np.transpose(powers))[0].T / np.sqrt(len(x))
    return bends
