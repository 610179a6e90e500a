"""Made-up prints: a whorl whose phase takes one extra turn at each minutia."""

import numpy as np

from biomux.sdk import Image
from biomux_plugins.fingerprint.extraction.resolution import STANDARD_DPI, TYPICAL_PERIOD

_HEIGHT, _WIDTH = 360, 300
_MINUTIAE = 50


def synthetic_print(person: int, take: int) -> Image:
    finger, touch = np.random.default_rng([1, person]), np.random.default_rng([2, person, take])
    down, across = np.mgrid[-_HEIGHT // 2 : _HEIGHT // 2, -_WIDTH // 2 : _WIDTH // 2]
    sensor = across + 1j * down
    skin = (sensor * np.exp(1j * touch.uniform(-0.3, 0.3)) + complex(*touch.uniform(-12, 12, 2))).astype(
        np.complex64
    )
    whorl = (skin - complex(*finger.uniform(-50, 50, 2))) * np.exp(1j * finger.uniform(0, np.pi))
    phase = np.hypot(whorl.real, whorl.imag * finger.uniform(0.7, 1)) * (2 * np.pi / TYPICAL_PERIOD)
    for index, (x, y) in enumerate(finger.uniform(-0.45, 0.45, (_MINUTIAE, 2))):
        phase += (-1) ** index * np.angle(skin - complex(x * _WIDTH, y * _HEIGHT))
    pressure = np.clip(8 * (1 - np.hypot(across / _WIDTH, down / _HEIGHT) / 0.48), 0, 1)
    grey = 240 - pressure * 100 * (1 + np.tanh(2 * np.cos(phase))) + touch.normal(0, 6, phase.shape)
    return Image(grey.clip(0, 255).astype(np.uint8), STANDARD_DPI)
