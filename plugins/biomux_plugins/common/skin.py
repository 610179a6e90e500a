"""Tells a close view of skin from other pictures, by a few measures of its texture."""

from dataclasses import dataclass
from types import EllipsisType

import cv2
import numpy as np

from biomux.sdk import Array, Unusable

_BLACK = 10.0  # keeps the noise of the darkest greys from dominating their logarithm
_MIN_SIDE = 48
_MAX_ASPECT = 4.0
_MAX_GRAIN = 2.8
_TINY = 1e-6


def blur(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def log_brightness(grey: Array) -> Array:
    logarithm: Array = np.log(grey.astype(np.float32) + _BLACK)
    return logarithm


def slopes(grey: Array) -> Array:
    """How fast the log brightness changes at each pixel."""
    steepness: Array = np.hypot(*np.gradient(blur(log_brightness(grey), 2)))
    return steepness


def resized(grey: Array, size: tuple[int, int]) -> Array:
    """To `size`, given as (width, height)."""
    shrinking = size[0] < grey.shape[1]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def landscape(grey: Array) -> Array:
    """The picture with its longer side across."""
    return np.ascontiguousarray(np.rot90(grey)) if grey.shape[0] > grey.shape[1] else grey


def aspect(grey: Array) -> float:
    """The longer side over the shorter."""
    return float(max(grey.shape) / min(grey.shape))


def check_frame(grey: Array, subject: str) -> None:
    """Refuses a picture that can't hold `subject`, such as "a palm", whatever it shows."""
    if min(grey.shape) < _MIN_SIDE:
        raise Unusable("TOO_SMALL", f"The picture is too small to show {subject}.")
    if aspect(grey) > _MAX_ASPECT:
        raise wrong_trait(subject)
    if grey.min() == grey.max():
        raise Unusable("BLANK", f"The picture is blank. Show {subject} to the sensor.")


def wrong_trait(subject: str) -> Unusable:
    return Unusable("WRONG_TRAIT", f"The picture does not show {subject}.")


@dataclass(frozen=True)
class Texture:
    """Measures of log brightness, in a region scaled so that its lines are a few pixels wide."""

    contrast: float
    """The typical depth of detail as wide as a line."""
    depth: float
    """The same without the curvature of the shading, which survives any blur."""
    edges: float
    """The slope of the steepest few edges. Outlines of things are steeper than creases."""
    marks: float
    """The depth of the deepest few details away from the rim. Eyes and teeth are deeper than lines."""
    grain: float
    """Pixel-sized detail over line-sized detail: high for noise and for fingerprint ridges."""
    sharpness: float
    """Line-sized detail over detail twice as large."""
    uprightness: float
    """log2 of the strength of upright lines over that of level ones."""

    @classmethod
    def of(cls, grey: Array, visible: Array | EllipsisType = ...) -> "Texture":
        light = log_brightness(grey)
        fine, medium, coarse = blur(light, 1), blur(light, 2), blur(light, 4)
        lines = fine - medium
        down, across = (_typical(slope[visible]) for slope in np.gradient(lines))
        middle = tuple(slice(size // 8, -size // 8) for size in grey.shape)
        return cls(
            contrast=_typical(lines[visible]),
            depth=_typical((blur(lines, 1) - blur(lines, 2))[visible]),
            edges=float(np.percentile(slopes(grey), 97)),
            marks=float(np.percentile(abs(lines[middle]), 99)),
            grain=float((light - fine).std() / (lines.std() + _TINY)),
            sharpness=float(lines.std() / ((medium - coarse).std() + _TINY)),
            uprightness=float(np.log2(across / down)),
        )


@dataclass(frozen=True)
class SkinLimits:
    """The textures that one trait's region can have."""

    subject: str
    max_edges: float
    min_sharpness: float
    uprightness: tuple[float, float]
    min_depth: float = 0.0005
    """A third of the faintest skin. What a hand leaves on an empty sensor is fainter."""
    max_marks: float = 0.11
    max_sharpness: float = 1.4
    max_edges_over_contrast: float = np.inf

    def check(self, texture: Texture) -> None:
        if texture.edges > self.max_edges or texture.marks > self.max_marks:
            raise self._mismatch()
        if texture.depth < self.min_depth or texture.sharpness < self.min_sharpness:
            raise Unusable(
                "BLURRED", "No lines can be seen. Hold still, at the right distance from the sensor."
            )
        if texture.grain > _MAX_GRAIN or texture.edges > self.max_edges_over_contrast * texture.contrast:
            raise self._mismatch()
        lowest, highest = self.uprightness
        if texture.sharpness > self.max_sharpness or not lowest < texture.uprightness < highest:
            raise self._mismatch()

    def _mismatch(self) -> Unusable:
        """Heavy dirt changes a texture as much as another subject does."""
        return Unusable(
            "WRONG_TRAIT", f"The picture does not show {self.subject}. If it should, clean the sensor."
        )


def _typical(values: Array) -> float:
    return float(np.median(abs(values))) + _TINY
