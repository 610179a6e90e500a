"""Tries each way of finding the pupil until one gives a convincing eye."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biomux.sdk import Array, Unusable
from biomux_plugins.iris.checks import LEAST_LIKENESS, NO_EYE, crispness, eye_likeness, ramp
from biomux_plugins.iris.codes import texture_of
from biomux_plugins.iris.eye import Eye, eye_around, rubber_sheet
from biomux_plugins.iris.geometry import Circle, log_brightness
from biomux_plugins.iris.limbus import broad_limbus_outline
from biomux_plugins.iris.measures import Measures, measures_of
from biomux_plugins.iris.occlusion import clear_iris, filled
from biomux_plugins.iris.pupil import GLINT_SIDE, darkest_disc
from biomux_plugins.iris.stripes import without_stripes

GLINT_SIDES = (GLINT_SIDE, 21, 3)
"""Large lamps hide the pupil's shape until they are painted over, and painting melts lashes into blobs."""
CONVINCING = 0.9
LATE_LIKENESS = 0.75
"""Each attempt is another chance for a shadow to pass as an eye, so later ones must do better."""
LOWER_IRIS = np.s_[6:48, :128]


class Iris(NamedTuple):
    eye: Eye
    visible: Array
    """True where the eye's picture shows the iris."""
    sheet: Array
    clear: Array
    """`visible`, unrolled as the sheet is."""
    texture: Array
    measures: Measures
    striped: bool
    """True if bands could not be taken out."""


def segmented(grey: Array) -> Iris:
    """The likeliest iris. Whether it will do is for `checks` to say."""
    best, best_likeness = None, -1.0
    for attempt, disc in enumerate(_pupils(grey)):
        iris = _iris_of(eye_around(grey, disc, broad_limbus_outline))
        if _darkness(iris) < LEAST_LIKENESS:
            continue
        likeness = eye_likeness(iris.measures) * (1 + crispness(iris.measures)) / 2
        if likeness > CONVINCING:
            return iris
        if likeness > max(best_likeness, LATE_LIKENESS if attempt else -1.0):
            best, best_likeness = iris, likeness
    if best is None:
        raise Unusable(*NO_EYE)
    return best


def _pupils(grey: Array) -> Iterator[Circle]:
    tried: list[Circle] = []
    for side in GLINT_SIDES:
        disc = darkest_disc(grey, side)
        if disc and all(np.abs(np.subtract(disc, other)).max() > 0.05 * disc.radius for other in tried):
            tried.append(disc)
            yield disc


def _iris_of(eye: Eye) -> Iris:
    cleaned = without_stripes(eye)
    eye = cleaned or eye
    visible = clear_iris(eye)
    sheet, clear = rubber_sheet(eye, eye.pixels), rubber_sheet(eye, visible)
    texture = texture_of(sheet, clear)
    return Iris(eye, visible, sheet, clear, texture, measures_of(eye, texture, clear), cleaned is None)


def _darkness(iris: Iris) -> float:
    """1 if the pupil is darker than the iris. The gap inside a ring of lamps is no darker than the pupil round it."""
    pupil = np.percentile(iris.eye.pixels[filled(iris.eye.pupil)], 25)
    step = np.diff(log_brightness(np.array([pupil, np.percentile(iris.sheet[LOWER_IRIS], 25)]))).item()
    return ramp(step / max(iris.measures.pupil_contrast, 0.01), 0.3, 0.7)
