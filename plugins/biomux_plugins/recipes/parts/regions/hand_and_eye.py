"""Steps that cut a trait's region from a capture, with the trait plugins' own stages."""

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat

from biomux.sdk import Array, Image, Rated, State, Step, Unusable
from biomux_plugins.common.skin import aspect, check_frame, landscape, resized, wrong_trait
from biomux_plugins.finger_knuckle.region import knuckle_region
from biomux_plugins.finger_vein.region import SCAN_SIZE, finger_outline, unrolled
from biomux_plugins.iris.checks import NO_EYE, check_eye, check_picture, quality_of
from biomux_plugins.iris.codes import texture_of
from biomux_plugins.iris.eye import find_eye, rubber_sheet
from biomux_plugins.iris.measures import measures_of
from biomux_plugins.iris.occlusion import clear_iris
from biomux_plugins.palmprint.region import SIDE, hand_valleys, palm_square

_HAND_PIXELS = 110_000
_MAX_CROP_ASPECT = 1.4


class RubberSheet(Step):
    """The iris unrolled to 64 x 256, without shading, and 0 where lids, lashes or glints hide it."""

    name = "rubber-sheet"

    def apply(self, value: Image, state: State) -> Rated:
        check_picture(value)
        eye = find_eye(value.grey)
        if eye is None:
            raise Unusable(*NO_EYE)
        clear = rubber_sheet(eye, clear_iris(eye))
        texture = texture_of(rubber_sheet(eye, eye.pixels), clear)
        measures = measures_of(eye, texture, clear)
        check_eye(measures)
        return Rated(texture.astype(np.float32), quality_of(measures), measures._asdict())


class PalmRegion(Step):
    """The palm's square of 128 x 128, from a picture of a hand or one that is already cropped."""

    name = "palm-region"

    def apply(self, value: Image, state: State) -> Array:
        grey = value.grey
        check_frame(grey, "a palm")
        scale = np.sqrt(_HAND_PIXELS / grey.size)
        hand = resized(grey, (round(grey.shape[1] * scale), round(grey.shape[0] * scale)))
        if (valleys := hand_valleys(hand)) is not None:
            return palm_square(hand, valleys)
        if aspect(grey) > _MAX_CROP_ASPECT:
            raise wrong_trait("a palm, or a hand with spread fingers on a dark background")
        return resized(grey, (SIDE, SIDE))


class KnuckleRegion(Step):
    """A cropped knuckle at 96 x 208."""

    name = "knuckle-region"

    def apply(self, value: Image, state: State) -> Array:
        check_frame(value.grey, "a knuckle")
        return knuckle_region(value.grey)


class VeinRegion(Step):
    """The finger between its outlines, unrolled to 96 x 208."""

    name = "vein-region"

    def apply(self, value: Image, state: State) -> Array:
        check_frame(value.grey, "a finger's veins")
        scan = resized(landscape(value.grey), SCAN_SIZE)
        return unrolled(scan, finger_outline(scan)[0])


class Resize(Step):
    """A picture or a region, in grey, at a fixed size."""

    name = "resize"
    width: int = Field(ge=4, le=1024)
    height: int = Field(ge=4, le=1024)

    def apply(self, value: Image | Array, state: State) -> Array:
        grey = value.grey if isinstance(value, Image) else value
        return resized(grey.astype(np.float32), (self.width, self.height))


class Jitter(Step):
    """Lets the later steps also learn from copies that are turned, scaled and shifted a little."""

    name = "jitter"
    copies: int = Field(2, ge=0, le=64)
    degrees: float = Field(4.0, ge=0)
    zoom: float = Field(0.03, ge=0)
    pixels: tuple[NonNegativeFloat, NonNegativeFloat] = (3.0, 3.0)
    """Down and across. All are standard deviations."""

    def apply(self, value: Array, state: State) -> Array:
        return value

    def variants(self, value: Array, random: np.random.Generator) -> list[Array]:
        height, width = value.shape[:2]
        copies = []
        for _ in range(self.copies):
            move: Array = cv2.getRotationMatrix2D(
                (width / 2, height / 2), random.normal(0, self.degrees), random.lognormal(0, self.zoom)
            )
            move[:, 2] += random.normal(0, self.pixels[::-1])
            copies.append(cv2.warpAffine(value, move, (width, height), borderMode=cv2.BORDER_REFLECT))
        return copies
