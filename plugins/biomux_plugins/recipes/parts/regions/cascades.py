"""Finds faces and eyes with the Haar cascades that come with OpenCV."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from biomux.sdk import Array, Box, Image, Region, State, Step, Unusable
from biomux_plugins.common.skin import resized
from biomux_plugins.face.extractor import NO_FACE, prominence
from biomux_plugins.iris.checks import SMALLEST_DIAMETER

_FACE_CASCADES = ("frontalface_alt2", "frontalface_default")
"""The second is laxer, and is asked only if the first finds nobody."""
_SEARCH_SIDE = 160
_SMALLEST_FACE = 28
"""In the search's pixels."""
_IRIS_OVER_FACE = 0.08
_EYE_SEARCH_WIDTH = 120
_EYE_WINDOW = 3.0
"""In iris diameters."""


@cache
def _cascade(name: str) -> tuple[Any, threading.Lock]:
    """A cascade keeps its picture while it works, so threads take turns."""
    file = Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml"
    return cv2.CascadeClassifier(str(file)), threading.Lock()


def _detected(name: str, grey: Array, scale: float, smallest: int) -> list[Box]:
    small = resized(grey, (max(round(grey.shape[1] * scale), 1), max(round(grey.shape[0] * scale), 1)))
    cascade, turn = _cascade(name)
    with turn:
        found = cascade.detectMultiScale(small, 1.1, 2, minSize=(smallest, smallest))
    return [Box(*(box / scale).tolist()) for box in found]


def face_regions(grey: Array) -> list[Region]:
    """The most prominent first."""
    for name in _FACE_CASCADES:
        if boxes := _detected(name, grey, _SEARCH_SIDE / np.sqrt(grey.size), _SMALLEST_FACE):
            regions = [Region(box, prominence(box, grey), np.empty((0, 2))) for box in boxes]
            return sorted(regions, key=lambda region: -region.prominence)
    return []


def box_of(face: Image) -> Box:
    if not face.region:
        raise ValueError("the step viola-jones must come first")
    return face.region.box


class ViolaJones(Step):
    """Finds the faces in a picture."""

    name = "viola-jones"
    smallest: int = Field(48, ge=24)
    """In pixels across."""

    def split(self, capture: Image, state: State) -> Sequence[Image]:
        if not (regions := face_regions(capture.grey)):
            raise Unusable(*NO_FACE)
        return [replace(capture, region=region) for region in regions]

    def apply(self, value: Image, state: State) -> Image:
        if box_of(value).width < self.smallest:
            raise Unusable("TOO_SMALL", "The face is too small in the picture. Move closer.")
        return value


class FaceRegion(Step):
    """The middle of a face's box, in grey."""

    name = "face-region"
    side: int = Field(64, ge=16, le=512)
    share: float = Field(0.85, gt=0, le=2)

    def apply(self, value: Image, state: State) -> Array:
        return resized(_square(value.grey, box_of(value), self.share * box_of(value).width), (self.side,) * 2)


class EyeRegion(Step):
    """Cuts one eye from a picture of a face. A close-up of an eye passes as it is."""

    name = "eye"
    side: Literal["left", "right"]
    """The person's own: the left eye is on the picture's right."""

    def apply(self, value: Image, state: State) -> Image:
        could_be_face = max(value.grey.shape) * _IRIS_OVER_FACE >= SMALLEST_DIAMETER
        regions = [value.region] if value.region else face_regions(value.grey) if could_be_face else []
        if not regions:
            return value
        x, y, width, height = regions[0].box
        if (diameter := width * _IRIS_OVER_FACE) < SMALLEST_DIAMETER:
            raise Unusable(
                "TOO_SMALL",
                f"An iris is about {diameter:.0f} pixels across in this picture, and {SMALLEST_DIAMETER} are needed. "
                "Move closer, or present each iris on its own.",
            )
        left, top = int(x + width / 2 * (self.side == "left")), int(y + height / 8)
        quarter = value.grey[top : top + int(height / 2), left : left + int(width / 2)]
        eyes = _detected("eye", quarter, _EYE_SEARCH_WIDTH / quarter.shape[1], _EYE_SEARCH_WIDTH // 4)
        if not eyes:
            raise Unusable("NO_EYE", f"The {self.side} eye was not found. Open both eyes wide.")
        eye = max(eyes, key=lambda box: prominence(box, quarter))
        return Image(
            _square(value.pixels, eye._replace(x=eye.x + left, y=eye.y + top), _EYE_WINDOW * diameter)
        )


def _square(pixels: Array, around: Box, side: float) -> Array:
    centre = (around.x + around.width / 2, around.y + around.height / 2)
    return cv2.getRectSubPix(pixels, (round(side), round(side)), centre)
