"""Finds what hides the iris: lids, lashes and reflections."""

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.iris.eye import EYE_SIDE, IRIS_RADIUS, Eye
from biomux_plugins.iris.geometry import Outline, log_brightness, square, tally

LID_STEP = 2
"""Lids are sought in a picture this many times smaller."""
LID_SLOPES = np.linspace(-1.0, 1.0, 25)
LID_BENDS = np.linspace(0.05, 0.55, 6)
LID_EDGE = 0.02
"""The step in log brightness, a pixel, that counts as a full vote."""
LID_SUPPORT = 0.27
INNER_LID_BONUS = 0.1
"""A lid has creases behind its edge, so of two arches the inner one is preferred."""
UPPER_MARGIN, LOWER_MARGIN = 6, 3
OUTLIER_SPREADS = 4.0
LASH_DEPTH = 2.2
"""A lash is this many times darker than the iris's own deeper furrows."""
GLINT_HEIGHT = 0.3
SATURATED = 250
MARK_SIZE, MARK_CONTRAST = (13, 7), 2.0


def clear_iris(eye: Eye) -> Array:
    """True where the eye's picture shows the iris itself."""
    exposed: Array = filled(eye.limbus) & ~_grown(filled(eye.pupil), 3) & eye.in_frame & between_lids(eye)
    return exposed & ~_grown(lashes_and_glints(eye, exposed), 3) if exposed.any() else exposed


def between_lids(eye: Eye) -> Array:
    """True below the upper lid and above the lower one."""
    small = cv2.resize(eye.pixels, None, fx=1 / LID_STEP, fy=1 / LID_STEP, interpolation=cv2.INTER_AREA)
    slopes = np.gradient(cv2.GaussianBlur(log_brightness(small), (0, 0), 2, sigmaY=1.2), axis=0)
    slopes[_grown(filled(eye.pupil), 13)[::LID_STEP, ::LID_STEP]] = 0
    slopes -= cv2.blur(slopes, (1, 15))  # shading is no edge
    votes = np.tanh(slopes / LID_EDGE)
    upper = _lid(votes, eye.pupil.y - eye.pupil.radius / 4)
    lower = EYE_SIDE - 1 - _lid(votes[::-1], EYE_SIDE - eye.pupil.y - eye.pupil.radius * 0.75)
    rows = np.arange(EYE_SIDE)[:, None]
    between: Array = (rows > upper + UPPER_MARGIN) & (rows < lower - LOWER_MARGIN)
    return between


def lashes_and_glints(eye: Eye, exposed: Array) -> Array:
    """Whatever is far darker or brighter than the lower iris, which lashes seldom reach."""
    smooth = cv2.GaussianBlur(eye.pixels, (3, 3), 0)
    upper = np.arange(EYE_SIDE)[:, None] < eye.pupil.y + eye.pupil.radius / 2
    plain = exposed & ~upper if (exposed & ~upper).any() else exposed
    low, middle, high = np.percentile(smooth[plain], [16, 50, 84])
    spread = max((high - low) / 2, 0.04 * middle)
    furrows = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, square(7))
    peaks = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, square(11))
    lashes = upper & (furrows > max(LASH_DEPTH * np.percentile(furrows[plain], 90), 0.08 * middle))
    outliers = np.abs(smooth - np.float32(middle)) > OUTLIER_SPREADS * spread
    glints = (peaks > GLINT_HEIGHT * max(middle, 100)) | (smooth > SATURATED)
    hidden: Array = glints | ((lashes | outliers) & ~_grown(filled(eye.pupil), 7))
    return hidden


def without_marks(texture: Array, clear: Array) -> Array:
    """The sheet's clear part, less faint reflections and dirt: far more contrast than the rest of their ring."""
    power = cv2.blur(texture**2, MARK_SIZE) / (cv2.blur(clear, MARK_SIZE) + 0.05)
    ordered = np.sort(np.where(clear > 0.5, power, np.inf), axis=1)
    medians = np.take_along_axis(ordered, (clear > 0.5).sum(axis=1, keepdims=True) // 2, axis=1)
    unmarked: Array = clear * (power <= MARK_CONTRAST**2 * medians)
    return unmarked


def filled(outline: Outline) -> Array:
    """True inside an outline of the eye's picture."""
    return cv2.fillPoly(np.zeros((EYE_SIDE, EYE_SIDE), np.uint8), [outline.polygon()], 1) > 0


def _grown(mask: Array, side: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), square(side)) > 0


def _lid(votes: Array, lowest_apex: float) -> Array:
    """For each column, the row of the arch that gathers the most votes of one sign; 0 if none stands out."""
    centre, radius = len(votes) // 2, IRIS_RADIUS // LID_STEP
    columns = np.arange(-radius, radius + 1, 2)
    slopes, bends = (each.reshape(-1, 1) for each in np.meshgrid(LID_SLOPES, LID_BENDS))
    drops = slopes * columns + bends * columns**2 / radius
    apexes = int(np.clip(lowest_apex / LID_STEP, 1, centre))
    support = np.abs(tally(votes[:, columns + centre], drops)[:, :apexes])
    preferred = (support + INNER_LID_BONUS * np.arange(apexes) / centre) * (support > LID_SUPPORT)
    if not preferred.any():
        return np.zeros(EYE_SIDE)
    best, apex = np.unravel_index(preferred.argmax(), support.shape)
    across = np.arange(EYE_SIDE) - EYE_SIDE / 2
    arch: Array = apex * LID_STEP + slopes[best] * across + bends[best] * across**2 / IRIS_RADIUS
    return arch
