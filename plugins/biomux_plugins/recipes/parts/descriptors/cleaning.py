"""Steps that clean a picture before it is described."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from biomux.sdk import Array, Image, Rated, State, Step, Unusable
from biomux_plugins.common.skin import blur, log_brightness


class Medav(Step):
    """Replaces a pixel that stands out from its window's mean by the window's median."""

    name = "medav"
    radius: int = Field(1, ge=1, le=8)
    threshold: float = Field(10.0, ge=0)
    """In grey levels."""

    def apply(self, value: Image, state: State) -> Image:
        grey, side = value.grey, 2 * self.radius + 1
        noisy = cv2.absdiff(grey, cv2.blur(grey, (side, side))) > self.threshold
        return replace(value, pixels=np.where(noisy, cv2.medianBlur(grey, side), grey))


class Relief(Step):
    """A grey region's detail between two sizes, at even contrast and free of shading."""

    name = "relief"
    fine: PositiveFloat = 1.0
    coarse: PositiveFloat = 6.0
    """The two are sigmas in pixels."""

    def apply(self, value: Array, state: State) -> Array:
        light = log_brightness(value)
        detail = blur(light, self.fine) - blur(light, self.coarse)
        even: Array = detail / np.sqrt(blur(detail**2, 2 * self.coarse) + 1e-6)
        return even


class QualityGate(Step):
    """Refuses a region that is mostly hidden (0) or flat, and gives the rest mean 0 and variance 1."""

    name = "quality-gate"
    least_cover: float = Field(0.3, gt=0, le=1)
    least_contrast: PositiveFloat = 0.005

    def apply(self, value: Array, state: State) -> Rated:
        seen = value != 0
        cover = float(seen.mean())
        if cover < self.least_cover:
            raise Unusable("LOW_QUALITY", "Too little of the pattern can be seen. Centre it and try again.")
        contrast = float(value[seen].std())
        if contrast < self.least_contrast:
            raise Unusable("LOW_QUALITY", "The pattern is too faint. Hold still and try again.")
        normalised = np.where(seen, (value - value[seen].mean()) / contrast, 0).astype(np.float32)
        return Rated(normalised, cover, {"cover": cover, "contrast": contrast})
