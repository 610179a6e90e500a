"""What can be measured on a capture of an eye."""

from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.iris.codes import RING_ROWS
from biomux_plugins.iris.eye import Eye
from biomux_plugins.iris.geometry import Outline, full_turn, log_brightness, sample, without_glints
from biomux_plugins.iris.limbus import SIDE_ANGLES
from biomux_plugins.iris.occlusion import filled

GLINT_SIDE = 15
EDGE_SAMPLES = np.array([-7, -2, 2, 7])
"""Pixels outwards from an outline."""
FINE, COARSE = slice(32, 64), slice(8, 24)
"""Cycles a turn."""


class Measures(NamedTuple):
    """Contrasts are differences of log brightness."""

    iris_diameter: float
    """In pixels."""
    dilation: float
    """The pupil's radius over the iris's."""
    pupil_contrast: float
    pupil_edge: float
    """The share of the pupil's contrast that lies right at its outline."""
    pupil_warp: float
    """How far the outline departs from a circle, in radii."""
    pupil_in_frame: float
    limbus_contrast: float
    usable_area: float
    """The share of the coded rings that nothing hides."""
    texture_contrast: float
    sharpness: float
    """The amplitude of fine texture over that of coarse."""


def measures_of(eye: Eye, texture: Array, clear: Array) -> Measures:
    brightness = log_brightness(without_glints(cv2.medianBlur(eye.pixels, 3), GLINT_SIDE))
    pupil_steps, pupil_edges = _steps(brightness, eye.pupil, full_turn(64))
    limbus_steps, _ = _steps(brightness, eye.limbus, SIDE_ANGLES)
    coded = slice(RING_ROWS[0], RING_ROWS[-1])
    power = (np.abs(np.fft.rfft(texture[coded])) ** 2).mean(axis=0)
    usable_area = float(clear[coded].mean())
    return Measures(
        iris_diameter=float(eye.diameter),
        dilation=eye.pupil.radius / eye.limbus.radius,
        pupil_contrast=float(np.percentile(pupil_steps, 30)),
        pupil_edge=float(np.median(pupil_edges) / max(np.median(pupil_steps), 0.01)),
        pupil_warp=float(np.linalg.norm(eye.pupil.series[3:]) / eye.pupil.radius),
        pupil_in_frame=float(eye.in_frame[filled(eye.pupil)].mean()),
        limbus_contrast=float(np.percentile(limbus_steps, 60)),
        usable_area=usable_area,
        texture_contrast=float(np.sqrt((texture[coded] ** 2).mean() / max(usable_area, 0.01))),
        sharpness=float(np.sqrt(power[FINE].mean() / (power[COARSE].mean() + 1e-9))),
    )


def _steps(brightness: Array, outline: Outline, angles: Array) -> tuple[Array, Array]:
    """The rise in brightness across an outline at each angle, over a wide band and a narrow one."""
    across = sample(brightness, outline.points(angles) + EDGE_SAMPLES[:, None] * np.exp(1j * angles))
    return across[3] - across[0], across[2] - across[1]
