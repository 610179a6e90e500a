"""What the palmprint, knuckle and finger vein extractors do alike once each has found its region."""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass, field
from typing import ClassVar

import cv2
import numpy as np

from biomux.sdk import Array, Extractor, Hint, Image, Template, Unusable, show
from biomux_plugins.common.dirt import DirtSigns
from biomux_plugins.common.elastic import pack_blocks
from biomux_plugins.common.line_codes import (
    CELL,
    SpectrumKey,
    autocorrelation,
    line_code,
    line_responses,
    relief,
)
from biomux_plugins.common.line_features import LineFeatures, SensorView
from biomux_plugins.common.line_matcher import LineMatcher
from biomux_plugins.common.noise import denoised
from biomux_plugins.common.sensor_pattern import shading
from biomux_plugins.common.skin import SkinLimits, Texture, check_frame, slopes

_GLARE_GREYS = 1.5
_GLARE_PATCH = np.ones((5, 5), np.uint8)
_MIN_GREYS = 6  # with fewer, rounding draws lines of its own
_MIN_VISIBLE = 0.15
_GLARE_FREE = 0.985  # the brightest patch of any picture counts as glare
_WELL_VISIBLE = 0.8
_FAINT_LINES = 0.25
_NOTICEABLE_DIRT = 2.5
_PLAIN_DIRT = 7.0
_NOISE_WEIGHT = 2.5  # times the root of the grey levels that the denoiser took away


@dataclass(frozen=True)
class SkinRegion:
    """The skin that a capture shows, in grey, at the extractor's `region_size`."""

    grey: Array
    limits: SkinLimits
    usual: DirtSigns
    """Of a clean capture of this kind."""
    placement: Array = field(default_factory=lambda: np.empty(0))
    """Where it lay in the picture, for `to_sensor`. Empty if it is the whole picture."""
    known: Array | None = None
    """0 where a border was filled in."""
    spread: float = 1.0
    """How widely clean captures of this kind differ from `usual`, as a multiple of what crops do."""


class LineExtractor(LineMatcher, Extractor[Image]):
    """A trait whose template is the line code of a region of fixed size."""

    subject: ClassVar[str]
    """Such as "a palm"."""
    search_key: ClassVar[SpectrumKey]
    clear_lines: ClassVar[tuple[float, float]]
    """The values of `Texture.depth` that rate as quality 0 and 1."""
    glare_halo: ClassVar[int] = 0
    """Within this many pixels of glare, the code shows the lamp's outline rather than skin. 0 keeps it."""
    lamp_slope: ClassVar[float] = 0.0
    """Glare is kept if the `slopes` around it are gentler."""

    @abstractmethod
    def find_region(self, grey: Array) -> SkinRegion:
        """Raises `Unusable` if the picture has none."""

    def extract(self, capture: Image) -> Template:
        check_frame(capture.grey, self.subject)
        grey = denoised(capture.grey)
        noise = 0.0 if grey is capture.grey else cv2.norm(grey, capture.grey) / np.sqrt(grey.size)
        return self._describe(self.find_region(grey), noise)

    def _describe(self, region: SkinRegion, noise: float) -> Template:
        grey = region.grey
        show("region", grey)
        known = np.ones(grey.shape, bool) if region.known is None else region.known > 0
        visible = known & ~_glare(grey)
        seen = visible.sum() / max(known.sum(), 1)
        if seen < _MIN_VISIBLE:
            raise Unusable("OVEREXPOSED", "Too much light hides the lines. Shade the sensor and try again.")
        if np.ptp(np.percentile(grey, (1, 99))) < _MIN_GREYS:
            raise Unusable("BLANK", f"The picture is nearly blank. Show {self.subject} to the sensor.")
        texture = Texture.of(grey, visible)
        region.limits.check(texture)
        detail = relief(grey)
        show("relief", detail)
        responses = line_responses(detail)
        show("lines", lambda: responses.min(axis=0))
        if self.glare_halo and seen < _GLARE_FREE:
            known &= ~self._halo(grey, known & ~visible)
        code = line_code(responses) * known[::CELL, ::CELL]
        show("code", lambda: code.sum(axis=0))
        signs = DirtSigns.of(grey, texture, detail)
        dirt = math.hypot(signs.beyond(region.usual), _NOISE_WEIGHT * math.sqrt(noise)) / region.spread
        clarity = float(np.interp(texture.depth, self.clear_lines, (0, 1)))
        view = SensorView(dirt, region.placement, shading(grey))
        return Template(
            self.search_key(detail),
            float(visible.mean()) * clarity / math.hypot(1, dirt / _NOTICEABLE_DIRT),
            LineFeatures.of(autocorrelation(code), pack_blocks(code), view).to_bytes(),
            hints=_hints(seen, clarity, dirt),
            measures={**asdict(texture), "visible": float(visible.mean()), "dirt": dirt},
        )

    def _halo(self, grey: Array, glare: Array) -> Array:
        halo: Array = cv2.distanceTransform((~glare).view(np.uint8), cv2.DIST_L2, 3) <= self.glare_halo
        around = slopes(grey)[halo & ~glare]
        return halo if len(around) and np.median(around) >= self.lamp_slope else np.zeros_like(halo)


def _glare(region: Array) -> Array:
    """Patches clipped to the brightest grey, which on some sensors is far below white."""
    clipped = (region > np.percentile(region, 99) - _GLARE_GREYS).astype(np.uint8)
    return cv2.morphologyEx(clipped, cv2.MORPH_OPEN, _GLARE_PATCH) > 0


def _hints(seen: float, clarity: float, dirt: float) -> tuple[Hint, ...]:
    if seen < _WELL_VISIBLE:
        return (Hint("GLARE", "Light hides some of the lines. Shade the sensor."),)
    if seen * clarity < _FAINT_LINES:
        return (Hint("FAINT_LINES", "The lines are faint. Hold still and don't press."),)
    if dirt > _PLAIN_DIRT:
        return (Hint("DIRTY_SENSOR", "Marks or noise hide some of the lines. Clean the sensor."),)
    return ()
