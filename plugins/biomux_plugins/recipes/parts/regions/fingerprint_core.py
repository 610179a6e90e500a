"""Centres a fingerprint on its core, and sets it upright."""

import cv2
import numpy as np
from pydantic import Field
from scipy.signal import fftconvolve

from biomux.sdk import Array, Image, Rated, State, Step, Unusable, show
from biomux_plugins.fingerprint.extraction.resolution import resized, ridge_period
from biomux_plugins.fingerprint.extraction.ridges import (
    BLOCK,
    PERIOD,
    even_contrast,
    pixels,
    print_outline,
    ridge_flow,
    whole_blocks,
)
from biomux_plugins.fingerprint.extraction.wave import ridge_direction, smooth_along

_CORE_SIGMA = 5.0  # blocks
_CORE_BELOW_ARCH = 20  # pixels
_LEAST_COVER = 0.15


class FingerprintCore(Step):
    """Enhanced ridges, 7 pixels apart, in a square around the core; 0 outside the print."""

    name = "fingerprint-core"
    side: int = Field(160, ge=32, le=512)

    def apply(self, value: Image, state: State) -> Rated:
        period = ridge_period(value.grey, value.dpi)
        if period is None:
            raise _no_print()
        ridges, contrast = even_contrast(whole_blocks(resized(value.grey, PERIOD / period)))
        flow = ridge_flow(ridges)
        outline = print_outline(flow, contrast)
        enhanced = smooth_along(ridges, flow, ridge_direction(flow)) * pixels(outline.astype(np.float32))
        directions = flow / (np.abs(flow) + 0.05) * outline
        centre, degrees = find_core(directions)
        move: Array = cv2.getRotationMatrix2D(centre, degrees, 1)
        move[:, 2] += self.side / 2 - np.add(centre, (0, _CORE_BELOW_ARCH))
        square = cv2.warpAffine(enhanced, move, (self.side, self.side))
        show("core", square)
        cover = float(np.mean(square != 0))
        if cover < _LEAST_COVER:
            raise _no_print()
        return Rated(square, cover, {"cover": cover})


def find_core(directions: Array) -> tuple[tuple[float, float], float]:
    """The pixel (x, y) over which the ridges arch most, and the turn that puts that arch on top."""
    reach = np.arange(-4 * _CORE_SIGMA, 4 * _CORE_SIGMA + 1)
    offsets = reach + 1j * reach[:, None]
    # Around a core the doubled direction turns once. The response's angle is where the arch points.
    loop = offsets * np.exp(-0.5 * (np.abs(offsets) / _CORE_SIGMA) ** 2)
    response = fftconvolve(directions, np.conj(loop)[::-1, ::-1], "same") * -1j
    upright = np.abs(response) + response.real  # of a whorl's two cores, the upper
    row, column = np.unravel_index(upright.argmax(), upright.shape)
    degrees = float(np.degrees(np.angle(response[row, column])))
    return ((column + 0.5) * BLOCK, (row + 0.5) * BLOCK), degrees


def _no_print() -> Unusable:
    return Unusable("NO_RIDGES", "No fingerprint can be seen. Place the finger flat on the sensor.")
