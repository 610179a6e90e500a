"""Finds a finger that lies across the picture, and unrolls its surface."""

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter1d

from biomux.sdk import Array
from biomux_plugins.common.skin import log_brightness

SCAN_SIZE = (320, 240)
"""The width and height at which the outline is sought."""
SHEET_SIZE = (208, 96)
_FULL_EDGE = 0.2  # a rise in log brightness a pixel; brighter housing must not outweigh the finger
_BEND_COST = 0.3
_STRAY_PIXELS = 3.0
_TRUSTED_LENGTH = 0.7  # the middle of the finger, clear of the housing
HALF_ARC = 1.1  # radians; further round, the skin is seen edge-on
END_PIXELS = 4


def finger_outline(grey: Array) -> tuple[Array, Array]:
    """The rows of the upper and lower edge in each column, and how clear each edge is there (0 to 1)."""
    light = cv2.GaussianBlur(log_brightness(grey), (0, 0), sigmaX=2.0, sigmaY=1.2)
    rise = np.tanh(np.gradient(light, axis=0) / _FULL_EDGE)
    middle = len(grey) // 2
    upper = _brightest_path(np.ascontiguousarray(rise[:middle].T))
    lower = middle + _brightest_path(np.ascontiguousarray(-rise[middle:].T))
    edges = np.array([_smooth_edge(upper), _smooth_edge(lower)])
    rows = edges.round().astype(int).clip(0, len(grey) - 1)
    steepest = maximum_filter1d(abs(rise), 2 * int(_STRAY_PIXELS) + 1, axis=0)
    return edges, np.take_along_axis(steepest, rows, axis=0)


def unrolled(picture: Array, edges: Array) -> Array:
    """The finger as a straight cylinder laid flat, SHEET_SIZE pixels. A roll becomes a shift up or down."""
    length, girth = SHEET_SIZE
    columns = np.arange(picture.shape[1])
    x = np.linspace(END_PIXELS, len(columns) - END_PIXELS, length)
    upper, lower = (np.interp(x, columns, edge) for edge in edges)
    around = np.sin(np.linspace(-HALF_ARC, HALF_ARC, girth))[:, None]
    y = (upper + lower) / 2 + around * (lower - upper) / 2
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.7)
    source = np.dstack(np.broadcast_arrays(x, y)).astype(np.float32)
    return cv2.remap(
        smooth, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _smooth_edge(path: Array) -> Array:
    """A cubic through the path, ignoring where it strays onto the sensor's housing."""
    along = np.linspace(-1, 1, len(path))
    weights = 1.0 * (abs(along) < _TRUSTED_LENGTH)
    for _ in range(4):
        edge: Array = np.polyval(np.polyfit(along, path, 3, w=weights), along)
        weights = 1 / (1 + ((path - edge) / _STRAY_PIXELS) ** 2)
    return edge


@njit(cache=True, nogil=True)
def _brightest_path(gain: Array) -> Array:
    """One place in each row of `gain`, at most one step from the last, with the greatest sum."""
    length, places = gain.shape
    total = np.zeros((length + 1, places))
    came_from = np.zeros((length, places), np.int64)
    for step in range(length):
        for place in range(places):
            best = -np.inf
            for last in range(max(place - 1, 0), min(place + 2, places)):
                value = total[step, last] - _BEND_COST * abs(last - place)
                if value > best:
                    best, came_from[step, place] = value, last
            total[step + 1, place] = best + gain[step, place]
    path = np.empty(length, np.int64)
    place = int(np.argmax(total[length]))
    for step in range(length - 1, -1, -1):
        path[step] = place
        place = came_from[step, place]
    return path
