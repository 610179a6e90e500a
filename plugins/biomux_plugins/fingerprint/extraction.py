"""From a picture to a print."""

import cv2
import numpy as np

from biomux.sdk import Array, Image, Unusable, show
from biomux_plugins.fingerprint.minutiae import ENDING, Minutiae, find_minutiae
from biomux_plugins.fingerprint.prints import CELL, Print
from biomux_plugins.fingerprint.quality import require_minutiae
from biomux_plugins.fingerprint.resolution import (
    STANDARD_DPI,
    TYPICAL_PERIOD,
    known_dpi,
    resized,
    ridge_period,
)
from biomux_plugins.fingerprint.ridges import (
    BLOCK,
    PERIOD,
    blur,
    even_contrast,
    pixels,
    print_outline,
    ridge_clarity,
    ridge_flow,
)
from biomux_plugins.fingerprint.wave import local_period, ridge_direction, ridge_wave, smooth_along

_BLANK_SPREAD = 2.0
_LEAST_AREA = 100
_MOST_AREA = 150**2
"""Both in square ridge periods. A fingertip has about 800."""


def read_print(image: Image) -> tuple[Print, float]:
    """The print in a picture, and the picture's dpi, stated or estimated."""
    rough_period = ridge_period(image.grey, image.dpi)
    if rough_period is None:
        raise _no_ridges(image.grey)
    zoom = PERIOD / rough_period
    ridges, contrast = even_contrast(resized(image.grey, zoom))
    flow = ridge_flow(ridges)
    outline = print_outline(flow, contrast)
    show("ridges", ridges)
    show("outline", outline)
    if not _LEAST_AREA < outline.sum() * (BLOCK / PERIOD) ** 2 < _MOST_AREA:
        raise _no_ridges(image.grey)

    left, top, width, height = cv2.boundingRect(outline.astype(np.uint8))
    flow, outline, contrast = (
        each[top : top + height, left : left + width] for each in (flow, outline, contrast)
    )
    ridges = ridges[top * BLOCK : (top + height) * BLOCK, left * BLOCK : (left + width) * BLOCK].copy()
    flow = ridge_flow(smooth_along(ridges, flow, ridge_direction(flow)))
    direction = ridge_direction(flow)
    smooth = smooth_along(ridges, flow, direction)
    periods = local_period(smooth, outline)
    wave = ridge_wave(smooth, direction, periods)
    clarity = ridge_clarity(ridges, wave, contrast) * outline
    minutiae = find_minutiae(wave, direction, outline, clarity)
    show("flow", lambda: np.angle(flow) * outline)
    show("clarity", clarity)
    show("minutiae", lambda: _drawn(wave.real * pixels(outline.astype(np.float32)), minutiae))

    require_minutiae(len(minutiae.places))

    period = float(np.average(periods, weights=clarity**2 + 1e-9))
    stated = known_dpi(image, period / zoom)
    dpi = stated or STANDARD_DPI * period / zoom / TYPICAL_PERIOD
    scale = STANDARD_DPI / dpi / zoom
    cosine, sine, cell_clarity, spacing = (
        _by_cell(each, scale) for each in (flow.real, flow.imag, clarity, periods / period)
    )
    finger = Print(
        minutiae._replace(places=(minutiae.places + 0.5 + 0.5j) * scale),
        np.exp(1j * np.arctan2(sine, cosine)) * cell_clarity.clip(0, 1),
        spacing,
        period * scale,
        stated is not None,
        complex(left, top) * BLOCK * scale,
        complex(*image.grey.shape[::-1]) * zoom * scale,
    )
    return finger, dpi


def _by_cell(values: Array, scale: float) -> Array:
    zoom = BLOCK * scale / CELL
    return cv2.resize(blur(np.ascontiguousarray(values, np.float32), 0.8), None, fx=zoom, fy=zoom)


def _no_ridges(grey: Array) -> Unusable:
    if cv2.meanStdDev(grey)[1].item() < _BLANK_SPREAD:
        return Unusable("BLANK", "The picture is blank. Place a finger on the sensor.")
    return Unusable(
        "WRONG_TRAIT", "No fingerprint ridges are visible. Place a clean, dry finger on the sensor."
    )


def _drawn(ridges: Array, minutiae: Minutiae) -> Array:
    picture = cv2.cvtColor((190 - 65 * ridges.clip(-1, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    for place, angle, kind, _ in zip(*minutiae, strict=True):
        start, end = (
            (round(each.real), round(each.imag)) for each in (place, place + 10 * np.exp(1j * angle))
        )
        colour = (220, 0, 0) if kind == ENDING else (0, 70, 255)
        cv2.circle(picture, start, 3, colour)
        cv2.line(picture, start, end, colour)
    return picture
