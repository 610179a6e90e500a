"""Draws closed lids and coverings on real faces, each in a random form."""

from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.conditions import face_alterations as change
from benchmarks.conditions.face_alterations import Random
from biomux.sdk import Array

Covering = Callable[[Array, Array, Random], Array]
"""Of RGB pixels, given the transform from them to the aligned face."""

_SIDE, _MARGIN = 192, 40


def lowered_lids(rgb: Array, landmarks: Array, closure: float, random: Random) -> Array:
    """Pulls each upper lid and its lashes down, at a `closure` of 1 to the lower lid. It takes dlib's 68 landmarks."""
    rows, columns = np.mgrid[: rgb.shape[0], : rgb.shape[1]].astype(np.float32)
    shade = np.ones(rgb.shape[:2], np.float32)
    lashes, sag = random.uniform(0.1, 0.5) * (closure == 1), random.uniform(-0.03, 0.07)
    for eye in (landmarks[36:42], landmarks[42:48]):
        width = eye[3, 0] - eye[0, 0]
        for column in range(max(int(eye[0, 0] - 0.15 * width), 0), int(eye[3, 0] + 0.15 * width) + 1):
            upper, lower = (np.interp(column, *eye[lid].T) for lid in ([0, 1, 2, 3], [0, 5, 4, 3]))
            arch = max(1 - ((column - eye[[0, 3], 0].mean()) / (0.65 * width)) ** 2, 0)
            seam, down = lower + sag * width * arch, np.arange(len(rgb))
            shown = [upper - 0.4 * width, seam - 0.1 * width, seam, seam + 0.5, lower + 0.4 * width]
            taken = [shown[0], upper - 0.17 * width, upper - 0.03 * width, lower + 0.07 * width, shown[-1]]
            rows[:, column] += closure * arch**0.3 * np.interp(down, shown, np.subtract(taken, shown))
            shade[:, column] -= lashes * arch**0.5 * np.exp(-(((down - seam) / (0.07 * width)) ** 2))
    return np.asarray(cv2.remap(rgb, columns, rows, cv2.INTER_LINEAR) * shade[..., None], np.uint8)


def mask(rgb: Array, transform: Array, random: Random) -> Array:
    top, sag, half = random.uniform((56, 2, 40), (76, 12, 50))
    side = [(56, top), (68, top + sag / 2), (56 + half, top + sag), (52 + half, 100), (78, 122), (56, 128)]
    outline = _filled([*side, *((112 - x, y) for x, y in side[::-1])])
    return _laid_on(rgb, transform, _cloth(random), outline)


def scarf(rgb: Array, transform: Array, random: Random) -> Array:
    top = random.uniform(62, 82)
    edge = [(x, top + random.normal(0, 2.5)) for x in np.linspace(-5, 117, 5)]
    return _laid_on(rgb, transform, _cloth(random), _filled([*edge, (125, 150), (-13, 150)]))


def hand(rgb: Array, transform: Array, random: Random) -> Array:
    """Four fingers in the face's own colour, across the mouth."""
    skin = np.median(cv2.warpAffine(rgb, transform, (112, 112))[58:72, 32:80], axis=(0, 1))
    relief: Array = np.zeros((_SIDE, _SIDE), np.float32)
    thickness = int(random.integers(11, 16))
    for finger in range(4):
        row, shape = _SIDE // 2 + round((finger - 1.5) * (thickness - 1)), np.zeros((_SIDE, _SIDE), np.uint8)
        cv2.line(shape, (int(random.integers(55, 72)), row), (_SIDE, row), 1, thickness)
        relief = np.maximum(relief, cv2.distanceTransform(shape, cv2.DIST_L2, 3))
    place = cv2.getRotationMatrix2D(
        (_SIDE / 2, _SIDE / 2), random.uniform(-70, 20) + 230 * random.integers(2), 1
    )
    place[1, 2] += random.uniform(32, 42)
    relief = cv2.warpAffine(relief, place, (_SIDE, _SIDE))
    shading = (1 - random.uniform(0, 0.6) * np.exp(-relief / 2.5)) * _waves(random, 5, 0.08)
    colours = skin * random.uniform(0.85, 1.2) * random.uniform(0.95, 1.05, 3) * shading[..., None]
    return _laid_on(rgb, transform, colours, (relief > 0).astype(np.float32))


def sunglasses(rgb: Array, transform: Array, random: Random) -> Array:
    red, green, blue = (random.integers(0, 45) + random.integers(0, 20, 3)).tolist()
    size = random.uniform(13, 18), random.uniform(9, 14)
    drawing = change.glasses(
        (red, green, blue), int(random.integers(205, 256)), size, int(random.integers(1, 3))
    )
    return change.worn(drawing)(rgb, transform, random)


def _cloth(random: Random) -> Array:
    """Often nearly white or black, with folds, and sometimes with a pattern."""
    low, high = [(20, 256), (190, 256), (10, 60)][random.integers(3)]
    colours = random.uniform(low, high, 3) * np.ones((_SIDE, _SIDE, 1))
    if random.random() < 0.3:
        spots = _waves(random, int(random.integers(12, 50)), 1) > random.uniform(1, 2)
        colours[spots] = random.uniform(0, 256, 3)
    folds = cv2.resize(
        random.normal(1, random.uniform(0, 0.12), (40, 6)), (_SIDE, _SIDE), None, 0, 0, cv2.INTER_CUBIC
    )
    shaded: Array = colours * (folds * _waves(random, 7, random.uniform(0, 0.15)))[..., None]
    return shaded


def _waves(random: Random, count: int, depth: float) -> Array:
    return cv2.resize(random.normal(1, depth, (count, count)), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)


def _filled(outline: list[tuple[float, float]]) -> Array:
    corners = (np.array(outline) + _MARGIN).round().astype(np.int32)
    return cv2.fillPoly(np.zeros((_SIDE, _SIDE), np.float32), [corners], 1)


def _laid_on(rgb: Array, transform: Array, colours: Array, opacity: Array) -> Array:
    layer = cv2.GaussianBlur(np.dstack([colours.clip(0, 255) * opacity[..., None], opacity]), (0, 0), 0.7)
    to_layer = transform + np.array([[0, 0, _MARGIN]] * 2)
    laid = cv2.warpAffine(layer, to_layer, rgb.shape[1::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    return np.asarray((rgb * (1 - laid[..., 3:]) + laid[..., :3]).clip(0, 255), np.uint8)


COVERINGS: dict[str, Covering] = {each.__name__: each for each in (mask, scarf, hand, sunglasses)}
