"""Where a finger presses on the platen, as against the faint prints that earlier fingers left on it."""

from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.ridges import blocks, blur, disc

_RIDGED = 0.25
"""The repetition above which a block shows ridges, and not print, dirt or an edge."""
_FIRM_SHARE = 0.36
_WET_SHARE = 0.8
_FRINGE = 3
"""The blocks over which a print fades out."""
_HARMLESS_BLOCKS = 200
"""Faint ridges of a smaller area hold two or three minutiae at most."""
_CLEAREST_SHARE = 0.2
_CREST = 1.5
"""A ridge's height, in standard deviations."""


class Touch(NamedTuple):
    """The clearest part of a print, which is what matches. Under a smudged finger it may be a residue."""

    depth: float
    darkness: float
    """How far the ridges' crests are from the platen's grey."""
    room: float
    """How far they could be: from there to black, or to white."""
    clarity: float


def ridge_depth(smooth: Array, strength: Array) -> Array:
    """By block, the ridges' standard deviation in grey levels. Smoothing along them took out most noise."""
    depth: Array = np.sqrt(blur(blocks(smooth * smooth), 1.0)) * strength
    return depth


def firm_depth(depth: Array, repeats: Array) -> float:
    """The depth of the print's best part."""
    return float(np.quantile(depth[repeats > _RIDGED], 0.9))


def platen_shade(grey: Array, outline: Array) -> Array:
    """By block, the mean grey less that of the bare platen; or 0, if none of it shows."""
    means = blur(blocks(grey.astype(np.float32)), 1.0)
    shade: Array = means - (means if outline.all() else np.median(means[~outline]))
    return shade


def clearest_touch(grey: Array, depth: Array, shade: Array, clarity: Array) -> Touch:
    clearest = clarity >= np.quantile(clarity[clarity > 0], 1 - _CLEAREST_SHARE)
    means, depth, shade = blocks(grey)[clearest], depth[clearest], shade[clearest]
    platen = float(np.mean(means - shade))
    darkness = np.maximum(np.abs(shade), _CREST * depth) + _CREST * depth
    room = max(platen, 255 - platen)
    return Touch(*(float(np.median(each)) for each in (depth, darkness, room, clarity[clearest])))


def contact_area(outline: Array, depth: Array, shade: Array, firm: float) -> Array:
    """The outline within the hull of the firm parts, since a fingertip is convex."""
    pressed = depth > _FIRM_SHARE * firm
    usual_shade = float(np.median(shade[pressed]))
    if abs(usual_shade) > firm:  # wet ridges run together, so they are shallow but as dark as any
        pressed |= outline & (shade / usual_shade > _WET_SHARE)
    hull = cv2.morphologyEx(pressed.view(np.uint8), cv2.MORPH_OPEN, disc(2))
    if hull.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(hull)), 1)
    touched = cv2.dilate(hull, disc(_FRINGE)) > 0
    return outline & touched if (outline & ~touched).sum() > _HARMLESS_BLOCKS else outline
