"""What the prints from one scanner can share. Pictures are grey, at about 500 dpi."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Alteration
from benchmarks.conditions.sensor_dirt import pixels
from benchmarks.degrading import Random, gaussian_noise
from biomux.engine.requests import Capture
from biomux.evaluation.scoring import acquire
from biomux.sdk import Array, Image

PLATEN = (480, 400)
_PIXELS_A_MM = 500 / 25.4


def scanned(change: Callable[[Array, Random], Array], dpi: float | None = 500) -> Alteration:
    return lambda file, random: Image(change(pixels(file), random), dpi)


def on_platen(grey: Array, random: Random) -> Array:
    """Near the middle of a frame of one size, so that dirt falls on the same pixels of every capture."""
    shift = np.subtract(PLATEN, grey.shape) // 2 + random.integers(-15, 16, 2)
    move = np.array([[1.0, 0, shift[1]], [0, 1, shift[0]]])
    return cv2.warpAffine(grey, move, PLATEN[::-1], borderValue=float(np.percentile(grey, 90)))


def with_residue(grey: Array, earlier: Array, strength: float) -> Array:
    """The `earlier` print, of the same size, darkens the picture. At strength 1 it is as dark as it was."""
    depth = (1 - earlier / np.percentile(earlier, 90)).clip(0)
    darkened: Array = np.rint(grey * (1 - strength * depth)).astype(np.uint8)
    return darkened


def left_behind(grey: Array, random: Random, strength: float, platen: int) -> Array:
    """No finger, only its residue. That is darker than a light platen, and lighter than a dark one."""
    light = with_residue(np.full(grey.shape, max(platen, 255 - platen)), grey, strength)
    return gaussian_noise(light if platen > 127 else 255 - light, random, 2)


@cache
def last_user(name: str) -> Array:
    """Name a print from the fitting half, so that it is never one of the people under test."""
    file = samples.DATA / "fingerprint" / name
    return on_platen(pixels(file.read_bytes()), np.random.default_rng(0))


def window(grey: Array, random: Random, millimetres: float) -> Array:
    """What a small square sensor sees, near the middle of the print."""
    ink = cv2.moments(np.abs(grey - cv2.blur(grey.astype(np.float32), (9, 9))))
    x, y = np.array([ink["m10"], ink["m01"]]) / ink["m00"] + random.normal(0, 15, 2)
    side = round(millimetres * _PIXELS_A_MM)
    return cv2.getRectSubPix(grey, (side, side), (round(x), round(y)))


def fingertip(grey: Array, _: Random) -> Array:
    """The upper part, where everyone's ridges arch alike."""
    return grey[: len(grey) * 2 // 5]


def faded(grey: Array, random: Random, contrast: float) -> Array:
    return gaussian_noise(235 - contrast * (255.0 - grey), random, 2)


def at_resolution(grey: Array, dpi: float) -> Array:
    return cv2.resize(grey, None, fx=dpi / 500, fy=dpi / 500, interpolation=cv2.INTER_AREA)


def striped_cloth(_: Array, random: Random) -> Array:
    """No finger: another piece of one cloth, with its own folds and creases."""

    def folds(sigma: float) -> Array:
        coarse = cv2.GaussianBlur(random.normal(size=np.floor_divide(PLATEN, 4)), (0, 0), sigma / 4)
        fine: Array = cv2.resize(coarse / coarse.std(), PLATEN[::-1], interpolation=cv2.INTER_CUBIC)
        return fine

    across = np.arange(PLATEN[1]) + random.uniform(8, 30) * folds(60) + random.uniform(0, 2) * folds(10)
    hidden_by_creases = sum(random.uniform(0, 9) * (folds(50) > 0.5) for _ in range(3))
    stripes = 70 * np.cos((across + hidden_by_creases) * 2 * np.pi / 9)
    return gaussian_noise((130 + stripes) * (1 + 0.08 * folds(40)), random, 8)


def as_record(alter: Alteration) -> Alteration:
    """The standard minutiae record of the altered capture."""

    def record(file: bytes, random: Random) -> bytes | Image:
        take = acquire(samples.pipeline(), [Capture("fingerprint", alter(file, random))]).take
        extractor = samples.components().extractor("fingerprint")
        return extractor.write_record(take[0].templates[0], extractor.record_formats[0]) if take else b""

    return record
