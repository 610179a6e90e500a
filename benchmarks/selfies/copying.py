"""Ways to copy a picture, each in a random form."""

from collections.abc import Callable

import cv2
import numpy as np

from benchmarks import degrading
from benchmarks.conditions.face_alterations import Random, compressed, grey
from biomux.sdk import Array

Copying = Callable[[Array, Random], Array]


def resaved(rgb: Array, random: Random) -> Array:
    return compressed(int(random.integers(30, 90)))(rgb, np.eye(2, 3), random)


def rescaled(rgb: Array, random: Random) -> Array:
    scale = random.choice([0.4, 0.5, 0.75, 1.5])
    return cv2.resize(
        rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )


def cropped(rgb: Array, random: Random) -> Array:
    top, left, bottom, right = (random.uniform(0.03, 0.2, 4) * np.tile(rgb.shape[:2], 2)).astype(int)
    return rgb[top : -bottom - 1, left : -right - 1]


def mirrored(rgb: Array, _: Random) -> Array:
    return cv2.flip(rgb, 1)


def turned(rgb: Array, random: Random) -> Array:
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(2, 12) * random.choice([-1, 1]), 1)
    return cv2.warpAffine(rgb, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


def brightened(rgb: Array, random: Random) -> Array:
    toned = 255 * (rgb / 255) ** random.uniform(0.7, 1.2) * random.uniform(0.8, 1.35) + random.uniform(0, 20)
    return np.asarray(toned.clip(0, 255), np.uint8)


def rephotographed(rgb: Array, random: Random) -> Array:
    """At a slant and a little out of focus, in uneven and tinted light, with a sensor's noise."""
    height, width = rgb.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + random.uniform(-0.07, 0.07, (4, 2)) * (width, height)
    slant = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    seen = cv2.warpPerspective(rgb, slant, (width, height), borderMode=cv2.BORDER_REPLICATE)
    seen = cv2.GaussianBlur(seen, (0, 0), random.uniform(0.6, 1.4))
    light = cv2.resize(random.uniform(0.7, 1.1, (3, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
    lit = 255 * (seen / 255) ** random.uniform(0.8, 1.25) * light[..., None] * random.uniform(0.9, 1.1, 3)
    hazy = np.asarray((0.85 * lit + 20).clip(0, 255), np.uint8)
    return resaved(degrading.gaussian_noise(hazy, random, random.uniform(2, 6)), random)


def overprinted(rgb: Array, random: Random) -> Array:
    """As on a card: grey, under wavy security lines and a patch of glare, and then photographed."""
    down, across = np.mgrid[: rgb.shape[0], : rgb.shape[1]] / max(rgb.shape)
    lines = np.sin(random.uniform(150, 250) * (down + 0.03 * np.sin(40 * across))) > 0.8
    x, y = random.uniform(0.3, 0.6, 2)
    veil = (0.1 * lines + 0.5 * np.exp(-((across - x) ** 2 + (down - y) ** 2) / 0.006))[..., None]
    return rephotographed(np.asarray(grey(rgb) * (1 - veil) + 255 * veil, np.uint8), random)


def stamped(rgb: Array, random: Random) -> Array:
    """With rows of thin writing and a ring."""
    marked, (height, width) = rgb.copy(), rgb.shape[:2]
    shade = (int(random.choice([30, 255])),) * 3
    for row in range(int(random.integers(40)), height, int(random.integers(40, 70))):
        cv2.putText(marked, "SPECIMEN " * 12, (0, row), cv2.FONT_HERSHEY_PLAIN, 0.7, shade)
    centre = (random.uniform(0.5, 0.7, 2) * (width, height)).astype(int).tolist()
    return cv2.circle(marked, centre, height // 5, (40, 40, 160), 2)


def rippled(rgb: Array, random: Random) -> Array:
    """As a lens, or a print that is not quite flat, bends it."""
    rows, columns = np.indices(rgb.shape[:2], np.float32)
    depth, length = random.uniform((0.3, 25), (1.0, 60)).tolist()
    return cv2.remap(
        rgb, columns + depth * np.sin(rows / length), rows + depth * np.sin(columns / length), cv2.INTER_CUBIC
    )


def all_edits(rgb: Array, random: Random) -> Array:
    for edit in (mirrored, turned, cropped, brightened, rescaled, resaved):
        rgb = edit(rgb, random)
    return rgb


COPIES: dict[str, Copying] = {
    each.__name__.replace("_", " "): each
    for each in (
        resaved,
        rescaled,
        cropped,
        mirrored,
        turned,
        brightened,
        all_edits,
        rephotographed,
        overprinted,
        stamped,
        rippled,
    )
}
