"""Finds the limbus, the iris's outer edge."""

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from biomux.sdk import Array
from biomux_plugins.iris.geometry import Circle, Outline, log_brightness, outward_slopes, rays, sample, tally

_RIGHT = np.radians(np.linspace(-30, 55, 28))
SIDE_ANGLES = np.concatenate([_RIGHT, np.pi - _RIGHT])
"""Where lids seldom cover the limbus."""
RADII = np.geomspace(1.25, 5.5, 170)
"""In pupil radii."""
FULL_VOTE = 0.006
OFFSETS = (np.linspace(-0.12, 0.12, 17)[:, None] + 1j * np.linspace(-0.09, 0.09, 13)).ravel()
"""Of the limbus's centre from the pupil's, in limbus radii."""
OFFSET_COSTS = 8 * OFFSETS.real**2 + 14 * OFFSETS.imag**2
# On a logarithmic scale of distance, moving the centre shifts each ray by the same amount at any radius.
_ALONG_RAYS = OFFSETS[:, None] * np.exp(-1j * SIDE_ANGLES)
_SHIFTS = np.log(_ALONG_RAYS.real + np.sqrt(1 - _ALONG_RAYS.imag**2)) / np.log(RADII[1] / RADII[0])
STEP_RINGS = 14
"""About an eighth of a radius."""
FULL_STEP, STEP_WEIGHT = 0.15, 0.7
RIVAL_RINGS = 10


def limbus_outline(grey: Array, pupil: Outline) -> Outline:
    """The circle across which the picture most steadily brightens outwards."""
    support = _support(_polar(grey, pupil))
    return _circle(pupil, *divmod(int(support.argmax()), len(RADII)))


def broad_limbus_outline(grey: Array, pupil: Outline) -> Outline:
    """Of the steady edges, one with a broad step across it. A collarette can be the steadier, but is slight."""
    polar = _polar(grey, pupil)
    support = _support(polar)
    offsets, steadiness = support.argmax(axis=0), support.max(axis=0)
    rivals = np.flatnonzero(steadiness == maximum_filter1d(steadiness, 2 * RIVAL_RINGS + 1))
    bands = cv2.blur(polar, (1, STEP_RINGS), borderType=cv2.BORDER_REPLICATE)
    rings = np.rint(rivals[:, None] + _SHIFTS[offsets[rivals]]).astype(int)
    inside, outside = (
        np.take_along_axis(bands, (rings + side * STEP_RINGS // 2).clip(0, len(RADII) - 1), axis=0)
        for side in (-1, 1)
    )
    steps = np.tanh((outside - inside)[:, np.abs(np.sin(SIDE_ANGLES)) < 0.5] / FULL_STEP).mean(axis=1)
    ring = rivals[np.argmax(steadiness[rivals] + STEP_WEIGHT * steps)]
    return _circle(pupil, offsets[ring], ring)


def _polar(grey: Array, pupil: Outline) -> Array:
    points = rays(Circle(pupil.x, pupil.y, 0), pupil.radius * RADII, SIDE_ANGLES)
    return log_brightness(sample(cv2.medianBlur(grey, 5), points))


def _support(polar: Array) -> Array:
    """Offsets x radii."""
    votes = np.tanh(outward_slopes(polar, along=2.0, around=1.0) / FULL_VOTE)
    support: Array = tally(votes, _SHIFTS) - OFFSET_COSTS[:, None]
    return support


def _circle(pupil: Outline, offset: int, ring: int) -> Outline:
    radius = pupil.radius * RADII[ring]
    centre = complex(pupil.x, pupil.y) + complex(OFFSETS[offset] * radius)
    return Outline(centre.real, centre.imag, np.array([radius]))
