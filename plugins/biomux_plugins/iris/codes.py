"""From the unrolled iris to its phase code and its search key."""

import cv2
import numpy as np

from biomux.sdk import Array, unit
from biomux_plugins.iris.eye import SHEET_SHAPE
from biomux_plugins.iris.geometry import log_brightness

COLUMNS = 256
RINGS = 16
BITS_A_RING = 4
"""Two filters, each with a real and an imaginary sign. A column of all the rings fills a 64-bit word."""
WORD = np.dtype("<u8")
RING_ROWS = np.rint(np.linspace(4, 50, RINGS)).astype(int)
"""Rows of the rubber sheet. The outer fifth holds little texture and most of the lids."""
FILTERS = ((8, 1.1), (18, 1.5))
"""Wavelength in columns, and radial sigma in rows."""
FRAGILE_SHARE = 0.15
"""The weakest responses flip between captures, so they are not trusted."""
SHADING_SIGMAS = (6, 2)
ECHO_RINGS, ECHO_COLUMNS = 5, 16
KEY_ROWS = slice(2, 50)
KEY_BANDS = 8
KEY_FREQUENCIES = slice(4, 40)


def texture_of(sheet: Array, clear: Array) -> Array:
    """Log brightness less its local mean; zero where hidden, so that no lid or glint leaks into a filter."""
    brightness = log_brightness(sheet)
    shading = _blurred(brightness * clear) / (_blurred(clear) + 1e-4)
    texture: Array = (brightness - shading) * clear
    return texture


def phase_code(texture: Array, clear: Array) -> Array:
    """2 x COLUMNS words: the signs of log-Gabor responses, then which of them to trust."""
    visible = cv2.blur(clear, (5, 3))[RING_ROWS] > 0.5
    responses = np.array([_responses(texture, *each) for each in FILTERS])
    parts = np.stack([responses.real, responses.imag], axis=1).reshape(BITS_A_RING, RINGS, COLUMNS)
    fragile = np.quantile(np.abs(parts[:, visible]), FRAGILE_SHARE, axis=1)
    planes = np.array([parts > 0, visible & (np.abs(parts) > fragile[:, None, None])])
    by_column = planes.transpose(0, 3, 2, 1).reshape(2, COLUMNS, RINGS * BITS_A_RING)
    return np.frombuffer(np.packbits(by_column, bitorder="little").tobytes(), WORD).reshape(2, COLUMNS)


def signs_of(code: Array) -> Array:
    """Bit planes x rings x columns: 1 or -1 where trusted, and 0 elsewhere."""
    planes = np.unpackbits(code.view(np.uint8), bitorder="little").reshape(2, COLUMNS, RINGS, BITS_A_RING)
    bits, trusted = planes.transpose(0, 3, 2, 1).astype(np.float32)
    signs: Array = (2 * bits - 1) * trusted
    return signs


def redundancy(code: Array) -> float:
    """How many neighbouring bits say the same thing. Blur raises it, and chance agreement with it."""
    spectra = np.fft.rfft2(signs_of(code), (2 * RINGS, COLUMNS))
    echoes = np.fft.irfft2(np.abs(spectra) ** 2).sum(axis=0)
    near = np.ix_(np.arange(-ECHO_RINGS, ECHO_RINGS + 1), np.arange(-ECHO_COLUMNS, ECHO_COLUMNS + 1))
    return float(np.sum((echoes[near] / echoes[0, 0]) ** 2))


def search_key(texture: Array) -> Array:
    """Cross-spectra of neighbouring bands. A tilt of the head turns every band alike, so it cancels."""
    bands = texture[KEY_ROWS].reshape(KEY_BANDS, -1, COLUMNS).mean(axis=1)
    spectra = np.fft.rfft(np.tanh(bands / (bands.std(axis=1, keepdims=True) + 1e-6)))
    spectra /= cv2.GaussianBlur(np.abs(spectra), (49, 1), 8) + 1e-6
    cross = (spectra[1:] * spectra[:-1].conj())[:, KEY_FREQUENCIES]
    cross /= np.sqrt(np.abs(cross) + 1e-9)
    return unit(np.array([cross.real - cross.real.mean(axis=1, keepdims=True), cross.imag]))


def _blurred(sheet: Array) -> Array:
    around, along = SHADING_SIGMAS
    margin = 4 * around
    wrapped = np.pad(sheet, ((0, 0), (margin, margin)), mode="wrap")
    return cv2.GaussianBlur(wrapped, (0, 0), around, sigmaY=along)[:, margin:-margin]


def _responses(texture: Array, wavelength: float, radial_sigma: float) -> Array:
    rings = np.exp(-0.5 * ((np.arange(SHEET_SHAPE[0]) - RING_ROWS[:, None]) / radial_sigma) ** 2) @ texture
    octaves = np.log2(np.arange(1, COLUMNS // 2) * wavelength / COLUMNS)
    gain = np.zeros(COLUMNS)
    gain[1 : COLUMNS // 2] = np.exp(-0.5 * octaves**2)
    return np.fft.ifft(np.fft.fft(rings) * gain)
