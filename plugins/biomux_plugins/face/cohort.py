"""Tells how much of two embeddings' cosine strangers would share too, from centres of a varied cohort.

Each centre averages ten or more people of FairFace (Kärkkäinen and Joo, CC BY 4.0), as they are or under a
drawn covering or a camera's fault. Centres have no labels, and nobody is assigned to one.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import IO
from weakref import WeakKeyDictionary

import numpy as np

from biomux.sdk import Array, Template

NEAREST = 4
USUAL_CROWDING, CROWDING_WEIGHT = 0.254, 1.5
"""A face's mean cosine to its nearest centres, up to which the curve allows for it."""
AXES, AXES_WEIGHT = 60, 0.37
"""The main directions in which the centres differ, and how much of the cosine along them is taken off."""
FAULT_FLOOR, FAULT_WEIGHT = 0.2, 1.5
"""A cosine above the floor to a fault's centre suggests that fault."""
_POWER = 4
"""So that the one fault that both faces show counts, rather than many faint likenesses."""


class Cohort:
    def __init__(self, clusters: Array, faults: Array) -> None:
        """`clusters` are centres of faces that are alike, and `faults` of unrelated faces with one fault."""
        self._clusters, self._faults = clusters, faults
        centres = np.concatenate([clusters, faults]).astype(np.float32)
        axes = np.linalg.eigh(centres.T @ centres)[1][:, -AXES:].T
        self._directions = np.concatenate([axes, centres / np.linalg.norm(centres, axis=1, keepdims=True)])
        self._profiles: WeakKeyDictionary[Template, Array] = WeakKeyDictionary()

    @staticmethod
    def read(file: IO[bytes]) -> "Cohort":
        with np.load(file) as stored:
            return Cohort(stored["clusters"] * stored["step"], stored["faults"] * stored["step"])

    def write(self, path: Path) -> None:
        step = max(np.abs(self._clusters).max(), np.abs(self._faults).max()) / 127
        clusters, faults = (np.rint(each / step).astype(np.int8) for each in (self._clusters, self._faults))
        np.savez_compressed(path, clusters=clusters, faults=faults, step=step)

    def shared(self, probe: Template, references: Sequence[Template]) -> Array:
        """Never below 0, so a curve that was fitted on plain cosines still holds."""
        own, others = self._profile(probe), np.array([self._profile(each) for each in references])
        crowding = CROWDING_WEIGHT * ((own[0] + others[:, 0]) / 2 - USUAL_CROWDING)
        along_axes, faults = (
            np.einsum("ij,j->i", others[:, part], own[part])
            for part in (slice(1, AXES + 1), slice(AXES + 1, None))
        )
        shared: Array = np.maximum(
            crowding + AXES_WEIGHT * along_axes + FAULT_WEIGHT * faults ** (1 / _POWER), 0
        )
        return shared

    def _profile(self, template: Template) -> Array:
        if (profile := self._profiles.get(template)) is None:
            cosines = self._directions @ template.key
            crowding = np.partition(cosines[AXES:], -NEAREST)[-NEAREST:].mean()
            faults = np.maximum(cosines[-len(self._faults) :] - FAULT_FLOOR, 0) ** _POWER
            profile = self._profiles[template] = np.concatenate([[crowding], cosines[:AXES], faults])
        return profile
