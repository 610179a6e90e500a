"""Compares the line templates of palms, knuckles and finger veins."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, Matcher, Template
from biomux_plugins.common.elastic import Reach, ShiftedCode, pack_blocks, unpack_blocks
from biomux_plugins.common.line_codes import AUTOCORRELATIONS, CELL, ORIENTATIONS, autocorrelation
from biomux_plugins.common.line_features import LineFeatures, SensorView
from biomux_plugins.common.moved_pattern import (
    AS_CROPPED,
    Frames,
    block_centres,
    most_added,
    rigid_fit,
    rigid_share,
)
from biomux_plugins.common.sensor_pattern import (
    CERTAIN,
    cell_grid,
    drift_evidence,
    sampled,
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
_WORTH_FITTING = 0.01  # above `ordinary`: a rigid fit is slow, and lower similarities decide nothing
_PLAIN_IN_PLACE = 0.1  # an agreement that long marks don't reach by sliding along themselves
_CENTRED_DRIFT = 3.0
_ADDED_IN_PLACE = 0.21  # the similarity that a fixed residue can add while the probe looks clean
_GUESSED_ROWS = 1.15  # a pattern's share is this much more than a fit finds that must guess the rows
_LEAST_FIXED = 0.08  # a fainter pattern may add more than it shows in place


class _Probe(NamedTuple):
    code: Array
    """Planes last."""
    turned: list[ShiftedCode]


class _Pair(NamedTuple):
    probe: _Probe
    blocks: bytes
    """The reference's."""
    views: list[SensorView]
    """The probe's, then the reference's. A template of the first layout has none."""
    similarity: float
    repetition: float

    @property
    def dirt(self) -> float:
        return float(np.mean([each.dirt for each in self.views])) if self.views else np.inf

    @property
    def placements(self) -> list[Array]:
        return [each.placement for each in self.views if len(each.placement)]


class LineMatcher(Matcher):
    region_size: ClassVar[tuple[int, int]]
    """Width and height in pixels."""
    reach: ClassVar[Reach]
    unrolled: ClassVar[bool] = False
    """True if a region's rows follow an outline, so that a rigid move on the sensor bends in the region."""
    turns: ClassVar[tuple[float, ...]] = (0.0,)
    """The probe is tried at each of these angles, in degrees."""
    usual_chance: ClassVar[float]
    """The dot product of the `autocorrelation` of two sharp captures."""
    ordinary: ClassVar[float]
    """A similarity of about score 1. Only higher ones are worth checking for the sensor's share."""
    rigid_chance: ClassVar[float] = 0.045
    """An agreement that clean strangers often reach under their best rigid move."""
    similarity_per_fixed: ClassVar[float] = np.inf
    """The most similarity that agreement in place accounts for. Hiding takes more, since it takes skin too."""
    unhidden_by_dirt: ClassVar[tuple[tuple[float, ...], tuple[float, ...]]] = ((0,), (0,))
    """Values of `dirt`, and the similarity that a fixed pattern then still adds after it has been hidden."""
    drift_spread: ClassVar[float] = 0.026
    usual_shading: ClassVar[float] = 0.25
    """A correlation of `shading` that most strangers stay under on a clean sensor."""
    nearest_shading: ClassVar[float]
    """The least distance between two strangers' `shading`."""

    def to_sensor(self, placement: Array, cells: Array) -> Array:
        """Where these cells of a region lay, as x + iy in steps about as long as a cell."""
        raise NotImplementedError

    def from_sensor(self, placement: Array, spots: Array) -> Array:
        """The inverse of `to_sensor`."""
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
        turned = [ShiftedCode(_turned(code, degrees), self.reach) for degrees in self.turns]
        similarities: Array = _aligned(turned, [each.blocks for each in others]) / repetition
        seen = _Probe(_planes_last(code), turned)
        for at in np.flatnonzero(similarities > self.ordinary):
            views = [each for each in (own.view(), others[at].view()) if each]
            similarities[at] = self._of_skin(
                _Pair(seen, others[at].blocks, views, similarities[at], repetition[at])
            )
        return similarities

    @property
    def _shape(self) -> tuple[int, int, int]:
        width, height = self.region_size
        return ORIENTATIONS, height // CELL, width // CELL

    def _of_skin(self, pair: _Pair) -> float:
        """What is left of the similarity without the sensor's share."""
        if len(pair.views) == 2:
            evidence = shading_evidence(pair.views[0].shading, pair.views[1].shading, self.nearest_shading)
        else:
            evidence = CERTAIN * (pair.similarity > _COPY)
        if evidence >= CERTAIN:
            return pair.similarity
        reference = _planes_last(unpack_blocks(pair.blocks, self._shape))
        left, fixed = self._without_fixed(pair, reference, evidence)
        if left < self.ordinary + _WORTH_FITTING:
            return left
        return min(left, self._without_moved(pair, reference, evidence, fixed))

    def _without_fixed(self, pair: _Pair, reference: Array, evidence: float) -> tuple[float, float]:
        """The similarity without a pattern that stayed in place, and that pattern's agreement."""
        if len(pair.views) < 2 and (self.unrolled or pair.placements):
            return pair.similarity, 0.0
        frames, cells = self._frames(pair), cell_grid(reference.shape[:2])
        in_place = sampled(pair.probe.code, frames.sensor_to_probe(frames.reference_to_sensor(cells)))
        drift = drift_evidence(reference, in_place, self.drift_spread)
        if evidence + drift >= CERTAIN:
            return pair.similarity, 0.0
        fixed = float(np.mean(reference * in_place))
        hidden = max(
            self._rest(pair, reference, in_place),
            pair.similarity - self.similarity_per_fixed * max(fixed, _LEAST_FIXED) - self._lamps(pair),
        )
        left = max(
            self._worth(evidence + drift), hidden - float(np.interp(pair.dirt, *self.unhidden_by_dirt))
        )
        return min(pair.similarity, left), fixed * (drift < _CENTRED_DRIFT)

    def _without_moved(self, pair: _Pair, reference: Array, evidence: float, fixed: float) -> float:
        """The similarity without a pattern that was cropped at another place."""
        frames = self._frames(pair) if self.unrolled else AS_CROPPED
        placed = self.unrolled or bool(pair.placements)
        least, caution = (0.0, 1.0) if frames.rows_known else (_ADDED_IN_PLACE, _GUESSED_ROWS)
        if not (most := most_added(pair.similarity - self.ordinary, pair.dirt, placed, least)):
            return pair.similarity
        fit = rigid_fit(reference, pair.probe.code, self._block_targets(pair), frames, self.drift_spread)
        # If dirt lies plainly in place, it has been hidden, and it is the skin that moved.
        if evidence + fit.bending >= CERTAIN or fixed > max(_PLAIN_IN_PLACE, fit.agreement / 2):
            return pair.similarity
        share, unfound = (
            caution * rigid_share(each, self.rigid_chance, pair.dirt) for each in (fit.agreement, 0)
        )
        return max(pair.similarity - min(most, share), self._worth(evidence + fit.bending) - max(unfound, 0))

    def _worth(self, evidence: float) -> float:
        """The similarity that is as rare among strangers."""
        return self.ordinary + _SIMILARITY_PER_DECADE * (evidence - _EVIDENCE_MARGIN)

    def _rest(self, pair: _Pair, reference: Array, overlaid: Array) -> float:
        """The similarity of what the reference doesn't share with the probe, laid over it like this."""
        kept = pack_blocks(without_shared(reference, overlaid).transpose(2, 0, 1))
        return float(_aligned(pair.probe.turned, [kept])[0] / pair.repetition) - self._lamps(pair)

    def _lamps(self, pair: _Pair) -> float:
        """The similarity that shared broad reflections add."""
        if len(pair.views) < 2:
            return 0.0
        shared = shading_correlation(pair.views[0].shading, pair.views[1].shading) - self.usual_shading
        return _SIMILARITY_PER_SHADING * max(shared, 0)

    def _frames(self, pair: _Pair) -> Frames:
        if len(pair.placements) < 2:
            return AS_CROPPED._replace(rows_known=not self.unrolled)
        own, other = pair.placements
        return Frames(
            partial(self.to_sensor, other), partial(self.to_sensor, own), partial(self.from_sensor, own)
        )

    def _block_targets(self, pair: _Pair) -> Array:
        """Where the best alignment puts the centre of each block in the probe."""
        found = [code.block_shifts(pair.blocks) for code in pair.probe.turned]
        degrees, (_, shifts) = max(zip(self.turns, found, strict=True), key=lambda each: each[1][0])
        cells = cell_grid(self._shape[1:])
        middle = cells[-1, -1] / 2
        targets: Array = middle + (block_centres(cells) + shifts - middle) * np.exp(1j * np.radians(degrees))
        return targets


def _aligned(turned: list[ShiftedCode], blocks: Sequence[bytes]) -> Array:
    packed = b"".join(blocks)
    best: Array = np.max([code.similarities(packed) for code in turned], axis=0)
    return best


def _autocorrelations(features: Sequence[LineFeatures]) -> Array:
    halves = np.frombuffer(b"".join(each.autocorrelation for each in features), "<f2")
    return halves.reshape(-1, AUTOCORRELATIONS).astype(np.float64)


def _planes_last(code: Array) -> Array:
    return np.ascontiguousarray(code.transpose(1, 2, 0), np.float32)


def _turned(code: Array, degrees: float) -> Array:
    """Moves the cells only: a turn of under half the angle between planes leaves each line in its plane."""
    _, rows, columns = code.shape
    turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
    planes = [
        cv2.warpAffine(plane, turn, (columns, rows), flags=cv2.INTER_NEAREST) for plane in code.view(np.uint8)
    ]
    return np.array(planes).view(np.int8)
