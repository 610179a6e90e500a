"""The eye cut out at a standard size, and its iris unrolled."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.iris.geometry import Circle, Outline, full_turn, sample, shrunk
from biomux_plugins.iris.limbus import limbus_outline
from biomux_plugins.iris.pupil import darkest_disc, pupil_outline

IRIS_RADIUS = 100
EYE_SIDE = 256
SHEET_SHAPE = (64, 256)
PUPIL_RADIUS = 72
"""Larger pupils are scaled down to this for the search."""


@dataclass(frozen=True, eq=False)
class Eye:
    """A square of EYE_SIDE pixels with the iris at its centre, IRIS_RADIUS in radius."""

    pixels: Array
    in_frame: Array
    pupil: Outline
    limbus: Outline
    diameter: float
    """Of the iris, in the pixels of the capture."""
    centre: complex
    """Of the pupil, in the pixels of the capture."""


def find_eye(grey: Array) -> Eye | None:
    """The likeliest eye. Whether it is one is for `checks` to say."""
    disc = darkest_disc(grey)
    return eye_around(grey, disc, limbus_outline) if disc else None


def eye_around(grey: Array, disc: Circle, find_limbus: Callable[[Array, Outline], Outline]) -> Eye:
    """The eye whose pupil is about `disc`."""
    reach = 6 * disc.radius
    left, top = int(max(disc.x - reach, 0)), int(max(disc.y - reach, 0))
    near = grey[top : int(disc.y + reach), left : int(disc.x + reach)]
    near, scale = shrunk(near, max(near.shape) * PUPIL_RADIUS / disc.radius)
    disc = Circle(*np.array([disc.x - left, disc.y - top, disc.radius]) * scale)
    pupil = pupil_outline(near, disc)
    limbus = find_limbus(near, pupil)
    zoom = IRIS_RADIUS / limbus.radius
    origin = complex(limbus.x, limbus.y) - (1 + 1j) * EYE_SIDE / 2 / zoom
    warp = np.array([[zoom, 0, -origin.real * zoom], [0, zoom, -origin.imag * zoom]])
    size = (EYE_SIDE, EYE_SIDE)
    return Eye(
        cv2.warpAffine(near, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(np.ones_like(near), warp, size, flags=cv2.INTER_NEAREST) > 0,
        pupil.moved(origin, zoom),
        limbus.moved(origin, zoom),
        2 * limbus.radius / scale,
        complex(pupil.x, pupil.y) / scale + complex(left, top),
    )


def rubber_sheet(eye: Eye, picture: Array) -> Array:
    """The iris's part of a picture of the eye's size: rows from pupil to limbus, columns clockwise."""
    rows, columns = SHEET_SHAPE
    angles = full_turn(2 * columns)  # a column is wider than a pixel, so two samples are averaged
    inner, outer = eye.pupil.points(angles), eye.limbus.points(angles)
    outwards = (np.arange(rows)[:, None] + 0.5) / rows
    samples = sample(picture.astype(np.float32), inner + outwards * (outer - inner))
    return cv2.resize(samples, (columns, rows), interpolation=cv2.INTER_AREA)


def outlined(eye: Eye) -> Array:
    """The eye in RGB, with its pupil and limbus drawn."""
    picture = cv2.cvtColor(eye.pixels, cv2.COLOR_GRAY2RGB)
    return cv2.polylines(picture, [eye.pupil.polygon(), eye.limbus.polygon()], True, (0, 255, 0))
