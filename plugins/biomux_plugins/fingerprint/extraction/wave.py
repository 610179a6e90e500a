"""The ridge pattern as a complex wave: its real part is the clean print, and its phase counts ridges."""

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.ridges import BLOCK, PERIOD, blocks, blur, pixels

_ALONG_SIGMA = 0.62 * PERIOD
_ALONG_STEP = 2.0
_ACROSS_SIGMA = 0.45
"""In ridge periods."""
_TAPS_A_PERIOD = 4
_PERIOD_SIGMA = 1.5
"""In blocks."""


def ridge_direction(flow: Array) -> Array:
    """By pixel, a unit vector along the ridges, as a complex number. Its sign means nothing."""
    cosine, sine = (pixels(np.ascontiguousarray(part)) for part in (flow.real, flow.imag))
    angle = np.arctan2(sine, cosine) / 2
    return _complex(np.cos(angle), np.sin(angle))


def smooth_along(ridges: Array, flow: Array, direction: Array) -> Array:
    """Averages along each ridge, following its bend, which closes pores and creases."""
    turning = _turning(flow)
    along, rate = _vectors(direction), [pixels(part) for part in turning]
    curvature = (rate[0] * direction.real + rate[1] * direction.imag).clip(-0.12, 0.12)
    bend, here = _vectors(0.5j * curvature * direction), _grid(ridges)
    total, weights = ridges.copy(), 1.0
    for distance in np.arange(_ALONG_STEP, 2.1 * _ALONG_SIGMA, _ALONG_STEP).tolist():
        weight = float(np.exp(-0.5 * (distance / _ALONG_SIGMA) ** 2))
        middle = cv2.scaleAdd(bend, distance**2, here)
        for step in (distance, -distance):
            total = cv2.scaleAdd(_sample(ridges, cv2.scaleAdd(along, step, middle)), weight, total)
        weights += 2 * weight
    return total / weights


def ridge_wave(smooth: Array, direction: Array, period: Array) -> Array:
    """A Gabor filter across the ridges. The phase grows towards `1j * direction`."""
    step, here = _vectors(1j * direction * pixels(period / _TAPS_A_PERIOD)), _grid(smooth)
    taps = np.arange(-_TAPS_A_PERIOD - 1, _TAPS_A_PERIOD + 2)
    envelope = np.exp(-0.5 * (taps / _TAPS_A_PERIOD / _ACROSS_SIGMA) ** 2)
    carrier = np.exp(-2j * np.pi * taps / _TAPS_A_PERIOD)
    kernel = 2 * envelope / envelope.sum() * (carrier - np.average(carrier, weights=envelope))
    real, imaginary = np.zeros_like(smooth), np.zeros_like(smooth)
    for tap, weight in zip(taps.tolist(), kernel.tolist(), strict=True):
        sample = _sample(smooth, cv2.scaleAdd(step, tap, here))
        cv2.scaleAdd(sample, weight.real, real, real)
        cv2.scaleAdd(sample, weight.imag, imaginary, imaginary)
    return _complex(real, imaginary)


def repetition(smooth: Array, direction: Array, period: Array) -> Array:
    """By block, up to 1: how well the pattern recurs one ridge away. An edge or a line doesn't."""
    step, here = _vectors(1j * direction * pixels(period)), _grid(smooth)
    ridge, valley = (
        sum(_sample(smooth, cv2.scaleAdd(step, side * periods, here)) for side in (-1, 1))
        for periods in (1, 1.5)
    )
    recurring: Array = blur(blocks(smooth * (ridge - valley)), 2.0) / 4
    return recurring / (blur(blocks(smooth * smooth), 2.0) + 0.02)


def local_period(smooth: Array, outline: Array) -> Array:
    """By block, the distance between ridges, from how steep the pattern is for its height."""
    soft = blur(smooth, 0.8)
    across, down = (cv2.Scharr(soft, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    weight = outline.astype(np.float32) + 1e-3
    steepness = blur(blocks(across * across + down * down) * weight, _PERIOD_SIGMA) + 1e-9
    height = blur(blocks(soft * soft) * weight, _PERIOD_SIGMA) + 2e-9
    period: Array = 2 * np.pi / np.arcsin(np.sqrt(steepness / height).clip(0.5, 0.98))
    return period


def _turning(flow: Array) -> list[Array]:
    """Radians that the ridges turn for a pixel across, and for a pixel down."""
    unit = flow / (np.abs(flow) + 1e-9)
    down, across = ((change * unit.conj()).imag / (2 * BLOCK) for change in np.gradient(unit))
    return [blur(np.ascontiguousarray(rate), 1.0) for rate in (across, down)]


def _complex(real: Array, imaginary: Array) -> Array:
    return cv2.merge([real, imaginary]).view(np.complex64)[..., 0]


def _vectors(values: Array) -> Array:
    return values.astype(np.complex64, copy=False).view(np.float32).reshape(*values.shape, 2)


def _grid(picture: Array) -> Array:
    rows, columns = (np.arange(side, dtype=np.float32) for side in picture.shape)
    return cv2.merge(np.meshgrid(columns, rows))


def _sample(picture: Array, places: Array) -> Array:
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR)
