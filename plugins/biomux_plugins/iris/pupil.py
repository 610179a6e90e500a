"""Finds the pupil, at any size and place, without relying on the pattern of the sensor's lights."""

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.iris.geometry import (
    Circle,
    Outline,
    full_turn,
    harmonics,
    log_brightness,
    outward_slopes,
    rays,
    sample,
    shrunk,
    square,
    without_glints,
)

SEARCH_SIDE = 240
GLINT_SIDE = 9
DARK_LEVELS = np.geomspace(0.02, 0.7, 13)
"""Shares of the way from the darkest grey to the brightest."""
SMALLEST_DISC = 3.0
DISCS_A_LEVEL = 200
FINALISTS = 20
OUTLINE_ORDER = 4
OUTLINE_TOLERANCE = 0.025
"""An edge point further than this from the outline, in radii, loses its say."""
OUTLINE_STIFFNESS = 0.5
_TIE_BREAK = np.tensordot([1.3e-4, 1e-4], np.indices((SEARCH_SIDE, SEARCH_SIDE)), 1).astype(np.float32)
"""A faint slope, so that a dark band gives one disc and not one a pixel."""


def darkest_disc(grey: Array, glint_side: int = GLINT_SIDE) -> Circle | None:
    """Of the discs that fit inside dark areas, the one whose rim is most sharply brighter all round."""
    plain, scale = shrunk(grey, SEARCH_SIDE)
    small = cv2.GaussianBlur(without_glints(plain, glint_side), (3, 3), 0)
    darkest, brightest = float(small.min()), float(small.max())
    discs = np.vstack([_inscribed(small <= darkest + level * (brightest - darkest)) for level in DARK_LEVELS])
    if not len(discs):
        return None
    brightness = log_brightness(small)
    discs = discs[np.argsort(-_rim_strength(brightness, discs, 0.12), kind="stable")[:FINALISTS]]
    # A glint on the rim, or a lash, leaves the inscribed disc a little off.
    nudges = np.stack(np.meshgrid(*[np.linspace(-0.16, 0.16, 5)] * 2, [-0.08, 0, 0.08, 0.16]), axis=-1)
    discs = (discs[:, None] + discs[:, None, 2:] * nudges.reshape(-1, 3)).reshape(-1, 3)
    # Removing glints also melts lashes into dark blobs, which have no rim in the plain picture.
    strengths = sum(_rim_strength(each, discs, 0.04) for each in (brightness, log_brightness(plain)))
    x, y, radius = discs[np.argmax(strengths)]
    return Circle((x + 0.5) / scale - 0.5, (y + 0.5) / scale - 0.5, radius / scale)


def pupil_outline(grey: Array, disc: Circle) -> Outline:
    """Follows the pupil's true edge, which is seldom a circle."""
    glintless = without_glints(grey, max(disc.radius * 0.4, GLINT_SIDE))
    angles = full_turn(96)
    for reach, order in ((0.3, 2), (0.2, OUTLINE_ORDER)):
        distances = disc.radius * np.linspace(1 - reach, 1 + reach, 48)
        slopes = outward_slopes(sample(glintless, rays(disc, distances, angles)), along=1.5, around=0.7)
        strength = slopes.max(axis=0).clip(1e-3)
        weights = np.minimum(strength / np.percentile(strength, 60), 1) ** 2
        outline = Outline(disc.x, disc.y, _robust_series(angles, distances[slopes.argmax(0)], weights, order))
        disc = Circle(disc.x + outline.series[1], disc.y + outline.series[2], max(outline.radius, 1))
    points = outline.points(angles) - complex(disc.x, disc.y)
    centred = np.linalg.lstsq(harmonics(np.angle(points), OUTLINE_ORDER), np.abs(points))[0]
    return Outline(disc.x, disc.y, centred)


def _inscribed(dark: Array) -> Array:
    """Rows of x, y and radius: the discs that fit and can't grow by moving a little."""
    depth: Array = cv2.distanceTransform(dark.view(np.uint8), cv2.DIST_L2, 5)
    depth += _TIE_BREAK[: dark.shape[0], : dark.shape[1]]
    peaks = (depth == cv2.dilate(depth, square(7))) & (depth >= SMALLEST_DISC) & (depth < max(dark.shape) / 3)
    rows, columns = np.divmod(np.flatnonzero(peaks), dark.shape[1])
    discs = np.column_stack([columns, rows, depth[rows, columns]])
    return discs[np.argsort(-discs[:, 2], kind="stable")[:DISCS_A_LEVEL]]


def _rim_strength(brightness: Array, discs: Array, slack: float) -> Array:
    """The step in brightness over the weaker part of each rim, with a bonus for size."""
    centres, radii = discs[:, :1] + 1j * discs[:, 1:2], discs[:, 2:]
    directions = np.exp(1j * full_turn(32))
    outside = sample(brightness, centres + (radii * (1 + slack) + 1.2) * directions)
    inside = sample(brightness, centres + (radii * (1 - slack) - 1.2) * directions)
    strength: Array = np.sort(outside - inside, axis=1)[:, 3:20].mean(axis=1) * radii[:, 0] ** 0.3
    return strength


def _robust_series(angles: Array, distances: Array, weights: Array, order: int) -> Array:
    """Reweighted least squares that lets go of points on lids, lashes and glints."""
    basis = harmonics(angles, order)
    multiples = np.arange(1, 2 * order + 2) // 2
    bending = np.diag(OUTLINE_STIFFNESS * np.maximum(multiples - 1, 1e-3) ** 2)
    typical = np.median(distances)
    misfit = distances - typical
    for slack in (8, 4, 2, 1, 1, 1):
        weighted = basis.T * weights / (1 + (misfit / (slack * OUTLINE_TOLERANCE * typical)) ** 2) ** 2
        series = np.linalg.solve(weighted @ basis + bending, weighted @ distances)
        misfit = distances - basis @ series
    return series
