"""From a picture to a print, stage by stage."""

import cv2
import numpy as np

from biomux.sdk import Array, Image, show
from biomux_plugins.fingerprint.extraction import screening
from biomux_plugins.fingerprint.extraction.contact import (
    clearest_touch,
    contact_area,
    firm_depth,
    platen_shade,
    ridge_depth,
)
from biomux_plugins.fingerprint.extraction.crossing import crossed_share
from biomux_plugins.fingerprint.extraction.minutiae import ENDING, Minutiae, find_minutiae
from biomux_plugins.fingerprint.extraction.prints import CELL, Print
from biomux_plugins.fingerprint.extraction.resolution import (
    STANDARD_DPI,
    TYPICAL_PERIOD,
    known_dpi,
    resized,
    ridge_period,
)
from biomux_plugins.fingerprint.extraction.ridges import (
    BLOCK,
    PERIOD,
    blur,
    evened,
    pixels,
    print_outline,
    ridge_band,
    ridge_clarity,
    ridge_flow,
    whole_blocks,
)
from biomux_plugins.fingerprint.extraction.wave import (
    local_period,
    repetition,
    ridge_direction,
    ridge_wave,
    smooth_along,
)


def read_print(image: Image) -> tuple[Print, float]:
    """The print in a picture, and the picture's dpi, stated or estimated."""
    rough_period = ridge_period(image.grey, image.dpi)
    if rough_period is None or not screening.has_one_hue(image):
        raise screening.no_ridges(image)
    zoom = PERIOD / rough_period
    grey = whole_blocks(resized(image.grey, zoom))
    band, strength = ridge_band(grey)
    ridges, contrast = evened(band, strength)
    flow = ridge_flow(ridges)
    outline = print_outline(flow, contrast)
    show("ridges", ridges)
    show("outline", outline)
    if not screening.is_finger_sized(outline):
        raise screening.no_ridges(image)

    box = cv2.boundingRect(outline.astype(np.uint8))
    shade = _cropped(platen_shade(grey, outline), box, 1)
    grey, ridges = (_cropped(each, box, BLOCK) for each in (grey, ridges))
    flow, outline, contrast, strength = (
        _cropped(each, box, 1) for each in (flow, outline, contrast, strength)
    )
    flow = ridge_flow(smooth_along(ridges, flow, ridge_direction(flow)))
    direction = ridge_direction(flow)
    smooth = smooth_along(ridges, flow, direction)
    periods = local_period(smooth, outline)
    repeats = repetition(smooth, direction, periods) * outline
    show("flow", lambda: np.angle(flow) * outline)
    show("period", lambda: periods * outline)
    if not (screening.is_ridged(repeats, contrast * outline) and screening.is_fine_grained(grey, outline)):
        raise screening.no_ridges(image)

    depth = ridge_depth(smooth, strength) * outline
    firm = firm_depth(depth, repeats)
    screening.require_finger(firm)
    outline = contact_area(outline, depth, shade, firm)
    show("contact", outline)
    screening.require_curves(flow, repeats * outline)

    wave = ridge_wave(smooth, direction, periods)
    clarity = ridge_clarity(ridges, wave, repeats) * outline
    minutiae = find_minutiae(wave, direction, outline, clarity)
    show("clarity", clarity)
    show("minutiae", lambda: _drawn(wave.real * pixels(outline.astype(np.float32)), minutiae))
    screening.require_minutiae(len(minutiae.places))
    touch = clearest_touch(grey, depth, shade, clarity)
    screening.require_pressure(touch)
    screening.require_one_print(crossed_share(ridges, outline))

    period = float(np.average(periods, weights=clarity**2 + 1e-9))
    stated = known_dpi(image, period / zoom)
    dpi = stated or STANDARD_DPI * period / zoom / TYPICAL_PERIOD
    scale = STANDARD_DPI / dpi / zoom
    cell_flow = np.exp(1j * np.arctan2(_by_cell(flow.imag, scale), _by_cell(flow.real, scale)))
    finger = Print(
        minutiae._replace(places=(minutiae.places + 0.5 + 0.5j) * scale),
        flow=cell_flow * _by_cell(clarity, scale),
        spacing=_by_cell(periods / period, scale),
        period=period * scale,
        true_scale=stated is not None,
        corner=complex(*box[:2]) * BLOCK * scale,
        extent=complex(*image.grey.shape[::-1]) * zoom * scale,
        depth=touch.depth,
    )
    return finger, dpi


def _cropped(values: Array, box: cv2.typing.Rect, cells_a_block: int) -> Array:
    left, top, width, height = (side * cells_a_block for side in box)
    return values[top : top + height, left : left + width].copy()


def _by_cell(by_block: Array, scale: float) -> Array:
    zoom = BLOCK * scale / CELL
    soft: Array = blur(np.ascontiguousarray(by_block, np.float32), 0.8)
    return cv2.resize(soft, None, fx=zoom, fy=zoom)


def _drawn(ridges: Array, minutiae: Minutiae) -> Array:
    picture: Array = cv2.cvtColor((190 - 65 * ridges.clip(-1, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    for place, angle, kind, _ in zip(*minutiae, strict=True):
        start, end = (
            (round(each.real), round(each.imag)) for each in (place, place + 10 * np.exp(1j * angle))
        )
        colour = (220, 0, 0) if kind == ENDING else (0, 70, 255)
        cv2.circle(picture, start, 3, colour)
        cv2.line(picture, start, end, colour)
    return picture
