"""Minutiae by the grey-scale hit-or-miss transform, as a map of where they lie and point."""

import cv2
import numpy as np
from numba import njit
from pydantic import PositiveInt

from biomux.sdk import Array, State, Step, show
from biomux_plugins.fingerprint.extraction.ridges import PERIOD

TEMPLATES = 16
_RADIUS = 6
_CREST = 0.85
_APART = np.ones((9, 9), np.uint8)


class HitOrMiss(Step):
    """For ridges 7 pixels apart: the density of minutiae, by direction and by cell of a grid."""

    name = "hit-or-miss"
    threshold: float = 0.0
    """How far a template's foreground must stand above its background, in deviations of the ridges."""
    cells: PositiveInt = 8
    directions: PositiveInt = 8

    def apply(self, value: Array, state: State) -> Array:
        ys, xs, angles = find_minutiae(value, self.threshold)
        centres = np.arange(self.cells) + 0.5
        down, across = (
            np.exp(-((at[:, None] * self.cells / side - centres) ** 2))
            for at, side in zip((ys, xs), value.shape, strict=True)
        )
        strays = angles[:, None] - 2 * np.pi * np.arange(self.directions) / self.directions
        pointing = np.exp(self.directions / 2 * (np.cos(strays) - 1))
        density: Array = np.einsum("md,my,mx->dyx", pointing, down, across)
        return np.sqrt(density.ravel()).astype(np.float32)


def find_minutiae(ridges: Array, threshold: float) -> tuple[Array, Array, Array]:
    """Rows, columns and directions. An ending is a bifurcation of the inverted picture."""
    padded = np.pad(ridges / (ridges.std() + 1e-6), _RADIUS).astype(np.float32)
    fits = np.array([_fit(padded, *template) for template in _TEMPLATES])
    best = fits.max(axis=0)
    show("hit or miss", best)
    ys, xs = np.nonzero((best > threshold + 1e-3) & (best == cv2.dilate(best, _APART)))
    return ys, xs, fits[:, ys, xs].argmax(axis=0) * 2 * np.pi / TEMPLATES


def _template(angle: float) -> tuple[Array, Array]:
    """The crests and troughs of a ridge that forks towards `angle`."""
    reach = np.arange(-_RADIUS, _RADIUS + 1)
    places = (reach + 1j * reach[:, None]) * np.exp(-1j * angle)
    wave = -np.cos(2 * np.pi * places.imag / PERIOD + np.angle(places))
    wave *= (np.abs(places) <= _RADIUS + 0.5) & (np.abs(places) > 1.5)
    return np.argwhere(wave > _CREST), np.argwhere(wave < -_CREST)


_TEMPLATES = [_template(2 * np.pi * at / TEMPLATES) for at in range(TEMPLATES)]


def _fit(padded: Array, foreground: Array, background: Array) -> Array:
    """The second lowest foreground pixel less the second highest background one, upright or inverted."""
    upright, inverted = (
        _second_lowest(sign * padded, foreground) + _second_lowest(-sign * padded, background)
        for sign in (1, -1)
    )
    fit: Array = np.maximum(upright, inverted)
    return fit


@njit(cache=True, nogil=True, fastmath=True)
def _second_lowest(padded: Array, offsets: Array) -> Array:
    rows, columns = padded.shape[0] - 2 * _RADIUS, padded.shape[1] - 2 * _RADIUS
    seconds = np.full((rows, columns), 1e9, np.float32)
    for y in range(rows):
        lowest, second = seconds[y].copy(), seconds[y]
        for at in range(len(offsets)):
            line = padded[y + offsets[at, 0], offsets[at, 1] :]
            for x in range(columns):
                second[x] = min(second[x], max(lowest[x], line[x]))
                lowest[x] = min(lowest[x], line[x])
    return seconds
