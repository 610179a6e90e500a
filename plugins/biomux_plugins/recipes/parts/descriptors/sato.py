"""Sato's filter for lines."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from biomux.sdk import Array, State, Step
from biomux_plugins.common.skin import blur


class Sato(Step):
    """How much each pixel of a grey region lies on a dark line: the Hessian's larger eigenvalue, at its best scale."""

    name = "sato"
    sigmas: tuple[PositiveFloat, ...] = Field(default=(1.0, 2.0), min_length=1)

    def apply(self, value: Array, state: State) -> Array:
        tubeness = np.zeros(value.shape, np.float32)
        for sigma in self.sigmas:
            smooth = blur(value.astype(np.float32), sigma)
            xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - down, down, scale=sigma**2 / 4) for down in range(3))
            tubeness = np.maximum(tubeness, (xx + yy) / 2 + cv2.magnitude((xx - yy) / 2, xy))
        return tubeness
