"""Compares the line templates of palms, knuckles and finger veins."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, Matcher, Template
from biomux_plugins.common.elastic import elastic_similarities, pack_blocks, unpack_blocks
from biomux_plugins.common.line_codes import AUTOCORRELATIONS, CELL, ORIENTATIONS, autocorrelation
from biomux_plugins.common.line_features import LineFeatures, SensorView
from biomux_plugins.common.sensor_pattern import (
    CERTAIN,
    drift_evidence,
    shading_correlation,
    shading_evidence,
    without_shared,
)

_SIMILARITY_PER_DECADE = 0.014  # of false match rate; the curves take more
_EVIDENCE_MARGIN = (
    1.7  # 1 is the score of `ordinary`; the rest keeps this second chance from doubling the rate
)
_SIMILARITY_PER_SHADING = 0.08  # broad reflections agree at every small shift, so hiding misses part of them
_COPY = 0.75  # a similarity that dirt alone doesn't reach
_CHANCE_SHARE = 0.8  # of an ordinary similarity
_DOUBT_PER_DIRT = 0.025
_GAIN_BY_MOVING = (0.03, 0.06)  # what strangers gain beyond the placement's reach, and what only skin does


class _Pair(NamedTuple):
    reference: LineFeatures
    similarity: float
    repetition: float


class LineMatcher(Matcher):
    region_size: ClassVar[tuple[int, int]]
    """Width and height in pixels."""
    reach: ClassVar[tuple[int, int]]
    """The largest shift in cells, down and across."""
    always_placed: ClassVar[bool] = False
    """True if a region is never the whole picture."""
    placement_reach: ClassVar[tuple[int, int]] = (0, 0)
    """How far one spot of the sensor can move from one region to another."""
    least_doubt: ClassVar[float] = 0.0
    """The similarity that dirt may add there while the capture still looks clean."""
    turns: ClassVar[tuple[float, ...]] = (0.0,)
    """The probe is tried at each of these angles, in degrees."""
    usual_chance: ClassVar[float]
    """The dot product of the `autocorrelation` of two sharp captures."""
    ordinary: ClassVar[float]
    """A similarity of about score 1. Only higher ones are worth checking for the sensor's share."""
    drift_spread: ClassVar[float] = 0.026
    usual_shading: ClassVar[float] = 0.25
    """A correlation of `shading` that most strangers stay under on a clean sensor."""
    nearest_shading: ClassVar[float]
    """The least distance between two strangers' `shading`."""

    def same_spots(self, source: Array, target: Array) -> Array:
        """For each cell of the region placed at `target`, its (x, y) in cells of the one placed at `source`."""
        raise NotImplementedError

    def distinctive(self, code: Array) -> Array:
        """The probe's code without the cells that every capture of this trait shares."""
        return code

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        cells = int(np.prod(self._shape))
        own = LineFeatures.read(probe.features, cells)
        others = [LineFeatures.read(each.features, cells) for each in references]
        whole = unpack_blocks(own.blocks, self._shape)
        code = self.distinctive(whole)
        lags = _autocorrelations([own])[0] if code is whole else autocorrelation(code)
        # Blurred or stripy skin repeats itself, so strangers agree more. Without this, two smears match.
        repetition = np.maximum(np.einsum("ij,j->i", _autocorrelations(others), lags) / self.usual_chance, 1)
        turned = [_turned(code, degrees) for degrees in self.turns]
        similarities: Array = _aligned(turned, [each.blocks for each in others], self.reach) / repetition
        if len(alike := np.flatnonzero(similarities > self.ordinary)):
            pairs = [_Pair(others[at], similarities[at], repetition[at]) for at in alike]
            similarities[alike] = self._of_skin(_planes_last(code), turned, own.view(), pairs)
        return similarities

    @property
    def _shape(self) -> tuple[int, int, int]:
        width, height = self.region_size
        return ORIENTATIONS, height // CELL, width // CELL

    def _of_skin(
        self, probe: Array, turned: list[Array], view: SensorView | None, pairs: list[_Pair]
    ) -> Array:
        """What is left of each similarity without the sensor's share."""
        whole = np.array([pair.similarity for pair in pairs])
        left, lamps, masked = whole.copy(), np.zeros(len(pairs)), {}
        for at, pair in enumerate(pairs):
            views = [each for each in (view, pair.reference.view()) if each]
            placements = [each.placement for each in views if len(each.placement)]
            if len(views) == 2:
                evidence = shading_evidence(views[0].shading, views[1].shading, self.nearest_shading)
                lamps[at] = shading_correlation(views[0].shading, views[1].shading) - self.usual_shading
            else:
                evidence = CERTAIN * (pair.similarity > _COPY)
            if evidence >= CERTAIN:
                continue
            if len(views) < 2 and (placements or self.always_placed):
                left[at] -= self._doubt(turned, pair, max((each.dirt for each in views), default=0))
                continue
            reference = _planes_last(unpack_blocks(pair.reference.blocks, self._shape))
            in_place = _sampled(probe, self.same_spots(*placements)) if len(placements) == 2 else probe
            evidence += drift_evidence(reference, in_place, self.drift_spread)
            if evidence < CERTAIN:
                left[at] = self.ordinary + _SIMILARITY_PER_DECADE * (evidence - _EVIDENCE_MARGIN)
                masked[at] = pack_blocks(without_shared(reference, in_place).transpose(2, 0, 1))
        if rows := list(masked):
            rest = _aligned(turned, list(masked.values()), self.reach) / [pairs[at].repetition for at in rows]
            left[rows] = np.maximum(left[rows], rest - _SIMILARITY_PER_SHADING * lamps[rows].clip(0))
        lowered: Array = np.minimum(whole, left)
        return lowered

    def _doubt(self, turned: list[Array], pair: _Pair, dirt: float) -> float:
        """With a placement unknown, dirt may explain any alignment that some placement would give."""
        placed = _aligned(turned, [pair.reference.blocks], self.placement_reach)[0] / pair.repetition
        doubt = max(min(placed - _CHANCE_SHARE * self.ordinary, self.least_doubt + _DOUBT_PER_DIRT * dirt), 0)
        return float(doubt * np.interp(pair.similarity - placed, _GAIN_BY_MOVING, (1, 0)))


def _aligned(turned: list[Array], blocks: Sequence[bytes], reach: tuple[int, int]) -> Array:
    packed = b"".join(blocks)
    best: Array = np.max([elastic_similarities(code, packed, reach) for code in turned], axis=0)
    return best


def _autocorrelations(features: Sequence[LineFeatures]) -> Array:
    halves = np.frombuffer(b"".join(each.autocorrelation for each in features), "<f2")
    return halves.reshape(-1, AUTOCORRELATIONS).astype(np.float64)


def _planes_last(code: Array) -> Array:
    return np.ascontiguousarray(code.transpose(1, 2, 0), np.float32)


def _sampled(code: Array, spots: Array) -> Array:
    x, y = np.ascontiguousarray(spots.transpose(2, 0, 1), np.float32)
    # OpenCV interpolates four channels at most.
    return np.dstack([cv2.remap(half, x, y, cv2.INTER_LINEAR) for half in np.dsplit(code, 2)])


def _turned(code: Array, degrees: float) -> Array:
    """Moves the cells only: a turn of under half the angle between planes leaves each line in its plane."""
    _, rows, columns = code.shape
    turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
    planes = [
        cv2.warpAffine(plane, turn, (columns, rows), flags=cv2.INTER_NEAREST) for plane in code.view(np.uint8)
    ]
    return np.array(planes).view(np.int8)
