"""Takes out regular bands, as from electrical interference. They would give every eye the same code."""

from dataclasses import replace

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.iris.eye import EYE_SIDE, Eye
from biomux_plugins.iris.geometry import log_brightness

SIDE = EYE_SIDE // 2
"""Bands too fine for this size are too fine for the code."""
MOST_WAVES = 16
MOST_DEPTH = 0.12
"""In log brightness."""
LEAST_PROMINENCE = 5.0
"""A wave's amplitude over that of the frequencies near it."""
FEWEST_CYCLES = 4
STRIPED = ("STRIPED", "Bands run across the picture. Check the camera, its cable and its light.")
_WINDOW = np.outer(*[np.hanning(SIDE) ** 0.5] * 2).astype(np.float32)
_PLACES = np.arange(SIDE)
_FREQUENCIES = np.fft.fftshift(np.fft.fftfreq(SIDE))
_SOUGHT = np.hypot(_FREQUENCIES[:, None], _FREQUENCIES) * SIDE >= FEWEST_CYCLES


def without_stripes(eye: Eye) -> Eye | None:
    """None if the bands are too deep or too many to take out."""
    brightness = log_brightness(cv2.resize(eye.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    stripes, waves = np.zeros_like(brightness), 0
    while (wave := _strongest_wave(brightness - stripes)) is not None:
        stripes += wave
        waves += 1
        if waves > MOST_WAVES or stripes.std() > MOST_DEPTH:
            return None
    if not stripes.any():
        return eye
    gain = np.exp(-cv2.resize(stripes, (EYE_SIDE, EYE_SIDE), interpolation=cv2.INTER_CUBIC))
    return replace(eye, pixels=np.rint(eye.pixels * gain).clip(0, 255).astype(np.uint8))


def _strongest_wave(brightness: Array) -> Array | None:
    detail = brightness - cv2.GaussianBlur(brightness, (0, 0), 4)
    # Smooth parts show the bands best, and lashes and the pupil's edge worst.
    weights = _WINDOW / (cv2.blur(detail * detail, (7, 7)) + 0.02**2)
    spectrum = np.abs(np.fft.fftshift(np.fft.fft2(detail * weights)))
    prominence = spectrum / np.exp(cv2.GaussianBlur(np.log(spectrum + 1e-3), (0, 0), 3)) * _SOUGHT
    if prominence.max() < LEAST_PROMINENCE:
        return None
    row, column = np.unravel_index(prominence.argmax(), prominence.shape)
    # The true frequency lies between the transform's.
    nudges = np.linspace(-1, 1, 21)[:, None] / SIDE
    down, across = (np.exp(2j * np.pi * (_FREQUENCIES[at] + nudges) * _PLACES) for at in (row, column))
    amplitudes = down.conj() @ (detail * weights) @ across.conj().T / weights.sum()
    row, column = np.unravel_index(np.abs(amplitudes).argmax(), amplitudes.shape)
    wave: Array = 2 * (amplitudes[row, column] * np.outer(down[row], across[column])).real
    return wave
