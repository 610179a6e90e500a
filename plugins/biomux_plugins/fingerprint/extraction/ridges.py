"""From a picture whose ridges are `PERIOD` pixels apart to the print's outline, flow and ridge wave.

Maps of slow quantities have one value a `BLOCK` of pixels. A flow is a complex number whose angle
is twice the ridges' direction, so that it can be averaged.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from biomux.sdk import Array

PERIOD = 7.0
BLOCK = 4
_FAINTEST = 0.12
"""The share of the print's contrast below which a pattern is background."""
_LEAST_COHERENCE = 0.24
_AMPLE_REPETITION = 0.3
_LEAST_CREDIT = 0.3
"""What ridges keep of their clarity where they hardly repeat, as at a core."""
_STRIPE_PARTS = 4
_FLOW_SIGMAS = (1.0, 2.0, 4.0)


def blur(values: Array, sigma: float) -> Array:
    if np.iscomplexobj(values):
        planes = np.ascontiguousarray(values, np.complex64).view(np.float32).reshape(*values.shape, 2)
        return blur(planes, sigma).view(np.complex64)[..., 0]
    size = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (size, size), sigma)


def blocks(values: Array) -> Array:
    return cv2.resize(values, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)


def pixels(values: Array) -> Array:
    return cv2.resize(values, None, fx=BLOCK, fy=BLOCK, interpolation=cv2.INTER_LINEAR)


def whole_blocks(grey: Array) -> Array:
    rows, columns = (-side % BLOCK for side in grey.shape)
    return cv2.copyMakeBorder(grey, 0, rows, 0, columns, cv2.BORDER_REPLICATE)


def even_contrast(grey: Array) -> tuple[Array, Array]:
    """The ridges alone, positive and of one strength; and by block, the contrast that they had (0 to 1)."""
    return evened(*ridge_band(grey))


def ridge_band(grey: Array) -> tuple[Array, Array]:
    """The detail of about a ridge's size; and by block, its strength in grey levels."""
    values = grey.astype(np.float32)
    band = blur(values, 0.36 * PERIOD) - blur(values, 0.11 * PERIOD)
    band -= _sensor_stripes(band) + _sensor_stripes(band.T)[:, None]
    return band, np.sqrt(blur(blocks(band * band), 1.0))


def evened(band: Array, strength: Array) -> tuple[Array, Array]:
    strong = max(float(np.quantile(strength, 0.97)), 0.5)
    even = band / pixels(strength + _FAINTEST * strong / 2)
    return even, np.minimum(strength / strong, 1)


def ridge_flow(ridges: Array) -> Array:
    """The direction of the ridges, from as wide a neighbourhood as it takes to be sure of it."""
    across, down = (cv2.Scharr(ridges, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    across_power, down_power = blocks(across * across), blocks(down * down)
    tensor = down_power - across_power - 2j * blocks(across * down)
    power = across_power + down_power + 0.02
    near, middle, far = (blur(tensor, sigma) / blur(power, sigma) for sigma in _FLOW_SIGMAS)
    flow: Array = near * np.abs(near) ** 2 + middle * np.abs(middle) + 0.5 * far
    return flow / 2.5


def ridge_clarity(ridges: Array, wave: Array, repeats: Array) -> Array:
    """By block, from 0 to 1: the share of the pattern that the ridge wave explains."""
    fitted = np.ascontiguousarray(wave.real)
    shared, own, whole = (
        blur(blocks(product), 1.2) for product in (fitted * fitted, ridges * ridges, fitted * ridges)
    )
    clarity: Array = whole.clip(0) ** 2 / (shared * own + 0.01)
    return clarity * np.clip(repeats / _AMPLE_REPETITION, _LEAST_CREDIT, 1)


def print_outline(flow: Array, contrast: Array) -> Array:
    """By block, whether it lies in the print. Specks, lines and ghosts beside the print are left out."""
    ridged = blur(np.sqrt(np.abs(flow)) * np.minimum(contrast / (2 * _FAINTEST), 1), 1.0)
    inside: Array = ((ridged > _LEAST_COHERENCE) & (contrast > _FAINTEST)).astype(np.uint8)
    inside = cv2.morphologyEx(inside, cv2.MORPH_CLOSE, disc(1))
    inside = cv2.morphologyEx(inside, cv2.MORPH_OPEN, disc(4))
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(inside)
    areas = statistics[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    outline: Array = binary_fill_holes((areas > 0.25 * areas.max())[labels])
    return outline


def _sensor_stripes(band: Array) -> Array:
    """By column, what runs the picture's whole height. Left in, it makes all of a sensor's prints alike."""
    means = np.array([part.mean(axis=0) for part in np.array_split(band, _STRIPE_PARTS)])
    stripes: Array = means.min(axis=0).clip(min=0) + means.max(axis=0).clip(max=0)
    return stripes


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
