"""What the palmprint, knuckle and finger vein extractors do alike once each has found its region."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import ClassVar

import cv2
import numpy as np

from biomux.sdk import Array, Extractor, Hint, Image, Template, Unusable, show
from biomux_plugins.common.elastic import elastic_similarities, pack_blocks, unpack_blocks
from biomux_plugins.common.line_codes import (
    AUTOCORRELATIONS,
    CELL,
    ORIENTATIONS,
    SpectrumKey,
    autocorrelation,
    line_code,
    line_responses,
    relief,
)
from biomux_plugins.common.skin import SkinLimits, Texture

_CODE_START = 2 * AUTOCORRELATIONS
_GLARE_GREYS = 1.5
_GLARE_PATCH = np.ones((5, 5), np.uint8)
_MIN_VISIBLE = 0.25
_WELL_VISIBLE = 0.8
_FAINT_QUALITY = 0.25


class LineExtractor(Extractor[Image]):
    """A trait whose template is the line code of a region of fixed size."""

    region_size: ClassVar[tuple[int, int]]
    """Width and height in pixels."""
    search_key: ClassVar[SpectrumKey]
    clear_lines: ClassVar[tuple[float, float]]
    """The values of `Texture.depth` that rate as quality 0 and 1."""
    reach: ClassVar[tuple[int, int]]
    """The largest shift in cells, down and across."""
    usual_chance: ClassVar[float]
    """The dot product of the `autocorrelation` of two sharp captures."""
    turns: ClassVar[tuple[float, ...]] = (0.0,)
    """The probe is tried at each of these angles, in degrees."""

    def describe(self, region: Array, limits: SkinLimits) -> Template:
        """The template of a grey region of `region_size`."""
        show("region", region)
        visible = ~_glare(region)
        seen = float(visible.mean())
        if seen < _MIN_VISIBLE:
            raise Unusable("OVEREXPOSED", "Too much light hides the lines. Shade the sensor and try again.")
        texture = Texture.of(region, visible)
        limits.check(texture)
        detail = relief(region)
        show("relief", detail)
        responses = line_responses(detail)
        show("lines", lambda: responses.min(axis=0))
        code = line_code(responses)
        show("code", lambda: code.sum(axis=0))
        quality = seen * float(np.interp(texture.depth, self.clear_lines, (0, 1)))
        measures = {**asdict(texture), "visible": seen}
        features = autocorrelation(code).astype("<f2").tobytes() + pack_blocks(code)
        return Template(
            self.search_key(detail),
            quality,
            features,
            hints=_hints(seen, quality),
            measures=measures,
        )

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        width, height = self.region_size
        code = unpack_blocks(probe.features[_CODE_START:], (ORIENTATIONS, height // CELL, width // CELL))
        packed = b"".join(reference.features[_CODE_START:] for reference in references)
        by_turn = [elastic_similarities(_turned(code, turn), packed, self.reach) for turn in self.turns]
        # Blurred or stripy skin repeats itself, so strangers agree more. Without this, two smears match.
        chance = np.einsum("ij,j->i", _autocorrelations(references), _autocorrelations([probe])[0])
        similarities: Array = np.max(by_turn, axis=0) / np.maximum(chance / self.usual_chance, 1)
        return similarities


def _autocorrelations(templates: Sequence[Template]) -> Array:
    halves = np.frombuffer(b"".join(template.features[:_CODE_START] for template in templates), "<f2")
    return halves.reshape(-1, AUTOCORRELATIONS).astype(np.float64)


def _glare(region: Array) -> Array:
    """Patches clipped to the brightest grey, which on some sensors is far below white."""
    clipped = (region > np.percentile(region, 99) - _GLARE_GREYS).astype(np.uint8)
    return cv2.morphologyEx(clipped, cv2.MORPH_OPEN, _GLARE_PATCH) > 0


def _hints(seen: float, quality: float) -> tuple[Hint, ...]:
    if seen < _WELL_VISIBLE:
        return (Hint("GLARE", "Light hides some of the lines. Shade the sensor."),)
    if quality < _FAINT_QUALITY:
        return (Hint("FAINT_LINES", "The lines are faint. Hold still and don't press."),)
    return ()


def _turned(code: Array, degrees: float) -> Array:
    """Moves the cells only: a turn of under half the angle between planes leaves each line in its plane."""
    _, rows, columns = code.shape
    turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
    planes = [
        cv2.warpAffine(plane, turn, (columns, rows), flags=cv2.INTER_NEAREST) for plane in code.view(np.uint8)
    ]
    return np.array(planes).view(np.int8)
