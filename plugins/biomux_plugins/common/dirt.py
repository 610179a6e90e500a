"""Rates how much a region holds besides skin, from one capture."""

from typing import NamedTuple

import numpy as np

from biomux.sdk import Array
from biomux_plugins.common.skin import Texture, blur, log_brightness

_TINY = 1e-12


class DirtSigns(NamedTuple):
    """Measures that rise with one kind of dirt or another."""

    depth: float
    sharpness: float
    grain: float
    """Pixel noise, scratches and JPEG blocks."""
    specks: float
    """The deepest details over typical ones: dust and hairs."""
    flare: float
    """The steepest slopes over typical detail: reflections and smears."""
    blotches: float
    """1 over how well neighbouring edges line up."""
    streaks: float
    """How well they line up: grease and fibres."""
    direction: float
    """Upright lines over level ones. Skin has a direction, and most dirt has none."""
    stripes: float
    """The share of the detail that lies at its strongest frequency."""

    @classmethod
    def of(cls, region: Array, texture: Texture, detail: Array) -> "DirtSigns":
        light = log_brightness(region)
        down, across = np.gradient(blur(light, 1) - blur(light, 4))
        level, slanted, total = (
            blur(term, 3) for term in (across**2 - down**2, 2 * across * down, across**2 + down**2)
        )
        coherence = float(np.mean(np.hypot(level, slanted) / (total + _TINY))) + _TINY
        window = np.sqrt(np.outer(*map(np.hanning, region.shape)))
        power = np.fft.fftshift(abs(np.fft.fft2(detail * window)) ** 2)
        return cls(
            texture.depth,
            texture.sharpness,
            texture.grain,
            specks=texture.marks / texture.contrast,
            flare=texture.edges / texture.contrast,
            blotches=1 / coherence,
            streaks=coherence,
            direction=2**texture.uprightness,
            stripes=float(blur(power, 1).max() / (power.sum() + _TINY)),
        )

    def beyond(self, usual: "DirtSigns") -> float:
        """The length of the excess over `usual`, in standard deviations of clean captures."""
        change = DirtSigns(*np.log(np.divide(self, usual)) / _LOG_SPREADS)
        change = change._replace(direction=change.direction * np.sign(1 - usual.direction))
        haze = [-change.sharpness, -change.grain]  # grease and stray light take fine detail away
        return float(np.linalg.norm(np.maximum([*np.subtract(change, _SLACK), *haze], 0)))


_LOG_SPREADS = DirtSigns(0.16, 0.07, 0.09, 0.14, 0.15, 0.085, 0.085, 0.11, 0.3)
# One kind of dirt lowers what another raises. Such signs count only when high, or dirt would raise quality.
_SLACK = DirtSigns(-0.5, -0.5, 0, specks=1, flare=2, blotches=0, streaks=1, direction=0, stripes=1)
