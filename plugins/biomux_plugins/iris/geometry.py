"""Closed outlines, and sampling a picture along rays."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from biomux.sdk import Array


class Circle(NamedTuple):
    x: float
    y: float
    radius: float


@dataclass(frozen=True, eq=False)
class Outline:
    """A nearly round boundary: its distance from a centre is a short Fourier series of the angle."""

    x: float
    y: float
    series: Array

    @property
    def radius(self) -> float:
        return float(self.series[0])

    def points(self, angles: Array) -> Array:
        """As complex numbers, x + iy."""
        distances = harmonics(angles, len(self.series) // 2) @ self.series
        points: Array = complex(self.x, self.y) + distances * np.exp(1j * angles)
        return points

    def polygon(self) -> Array:
        """Whole-pixel corners, as OpenCV draws them."""
        points = self.points(full_turn(64))
        corners: Array = np.rint(np.column_stack([points.real, points.imag])).astype(np.int32)
        return corners

    def moved(self, origin: complex, scale: float) -> "Outline":
        """The outline in a picture that was cropped at `origin` and then scaled."""
        return Outline((self.x - origin.real) * scale, (self.y - origin.imag) * scale, self.series * scale)


def full_turn(count: int) -> Array:
    """Angles that run clockwise on screen from three o'clock."""
    return np.arange(count) * (2 * np.pi / count)


def harmonics(angles: Array, order: int) -> Array:
    """Columns 1, cos a, sin a, cos 2a, sin 2a and so on."""
    waves = (wave(angles * multiple) for multiple in range(1, order + 1) for wave in (np.cos, np.sin))
    return np.column_stack([np.ones_like(angles), *waves])


def sample(picture: Array, points: Array) -> Array:
    """The picture's values at a 2-D array of complex points."""
    across, down = points.real.astype(np.float32), points.imag.astype(np.float32)
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rays(centre: Circle, distances: Array, angles: Array) -> Array:
    """Points, one row a distance and one column an angle."""
    points: Array = complex(centre.x, centre.y) + distances[:, None] * np.exp(1j * angles)
    return points


def shrunk(picture: Array, side: float) -> tuple[Array, float]:
    """The picture with its longer side at most `side`, and the scale that was applied."""
    scale = side / max(picture.shape[:2])
    if scale >= 1:
        return picture, 1.0
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale


def square(side: float) -> Array:
    """A structuring element of odd size, so that it shifts nothing."""
    return np.ones((int(side) | 1,) * 2, np.uint8)


def without_glints(pixels: Array, side: float) -> Array:
    """The picture with bright spots narrower than `side` painted over."""
    return cv2.morphologyEx(pixels, cv2.MORPH_OPEN, square(side))


def log_brightness(pixels: Array) -> Array:
    """Differences of this don't depend on the exposure. The offset quiets the noise in shadows."""
    brightness: Array = np.log(pixels + np.float32(10))
    return brightness


def outward_slopes(polar: Array, along: float, around: float) -> Array:
    """How fast samples brighten along each of their `rays`, after smoothing by the two sigmas."""
    slopes: Array = np.gradient(
        cv2.GaussianBlur(polar.astype(np.float32), (0, 0), around, sigmaY=along), axis=0
    )
    return slopes


def tally(votes: Array, paths: Array) -> Array:
    """Paths x rows: the mean vote along each path, which gives a row offset a column, started at each row."""
    offsets = np.rint(paths).astype(int)
    margin = np.abs(offsets).max()
    windows = sliding_window_view(np.pad(votes.T, ((0, 0), (margin, margin))), len(votes), axis=1)
    means: Array = windows[np.arange(votes.shape[1]), offsets + margin].mean(axis=1)
    return means
