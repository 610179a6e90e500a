"""Finds the limbus, the iris's outer edge."""

import cv2
import numpy as np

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


def limbus_outline(grey: Array, pupil: Outline) -> Outline:
    """The circle across which the picture most steadily brightens outwards."""
    distances = pupil.radius * RADII
    polar = sample(cv2.medianBlur(grey, 5), rays(Circle(pupil.x, pupil.y, 0), distances, SIDE_ANGLES))
    votes = np.tanh(outward_slopes(log_brightness(polar), along=2.0, around=1.0) / FULL_VOTE)
    # On a logarithmic scale of distance, moving the centre shifts each ray by the same amount at any radius.
    offsets = OFFSETS[:, None] * np.exp(-1j * SIDE_ANGLES)
    shifts = np.log(offsets.real + np.sqrt(1 - offsets.imag**2)) / np.log(RADII[1] / RADII[0])
    support = tally(votes, shifts) - OFFSET_COSTS[:, None]
    best, ring = np.unravel_index(support.argmax(), support.shape)
    centre = complex(pupil.x, pupil.y) + complex(OFFSETS[best] * distances[ring])
    return Outline(centre.real, centre.imag, np.array([distances[ring]]))
