"""From a picture of a palm to its template."""

from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import PALMS, Array, Image, curves_from_json, show
from biomux_plugins.common.borders import without_border
from biomux_plugins.common.dirt import DirtSigns
from biomux_plugins.common.elastic import Reach
from biomux_plugins.common.line_codes import CELL, SpectrumKey
from biomux_plugins.common.line_extractor import LineExtractor, SkinRegion
from biomux_plugins.common.skin import SkinLimits, Texture, aspect, resized, wrong_trait
from biomux_plugins.palmprint.region import SIDE, hand_valleys, palm_square, square_to_picture
from biomux_plugins.palmprint.synthetic import synthetic_hand

_CROP_LIMITS = SkinLimits(
    "a palm", max_edges=0.065, max_edges_over_contrast=7.5, min_sharpness=0.42, uprightness=(-0.8, 0.8)
)
# A square cut from a hand may clip the hand's outline.
_HAND_LIMITS = replace(_CROP_LIMITS, max_edges=0.25, max_marks=0.14, max_edges_over_contrast=np.inf)
_USUAL_CROP = DirtSigns(
    depth=0.0024,
    sharpness=0.72,
    grain=1.07,
    specks=4.9,
    flare=3.7,
    blotches=2.4,
    streaks=0.415,
    direction=0.89,
    stripes=0.0036,
)
_USUAL_HAND = DirtSigns(
    depth=0.0034,
    sharpness=0.8,
    grain=1.65,
    specks=6.0,
    flare=11.0,
    blotches=2.3,
    streaks=0.44,
    direction=0.93,
    stripes=0.003,
)
_HAND_SPREAD = 2.5  # focus and grain vary, and the square may clip the hand's outline
_MAX_CROP_ASPECT = 1.4
_HAND_PIXELS = 110_000


class PalmprintExtractor(LineExtractor):
    trait = "palmprint"
    positions = PALMS
    space = "palmprint/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 200
    subject = _CROP_LIMITS.subject
    region_size = (SIDE, SIDE)
    search_key = SpectrumKey(tiles=(2, 2), bins=(16, 8), highest_frequency=0.15)
    clear_lines = (0.0007, 0.0018)
    usual_chance = 5.7
    reach = Reach(12, 12)
    ordinary = 0.205
    nearest_shading = 4.3
    turns = (-12.0, 0.0, 12.0)

    def find_region(self, grey: Array) -> SkinRegion:
        crop, known = without_border(grey, aspect=1) or (grey, None)
        if aspect(crop) < _MAX_CROP_ASPECT:
            square = resized(crop, self.region_size)
            if Texture.of(square).edges < _CROP_LIMITS.max_edges:
                known = None if known is None else resized(known, self.region_size)
                return SkinRegion(square, _CROP_LIMITS, _USUAL_CROP, known=known)
        return _region_of_hand(grey)

    def to_sensor(self, placement: Array, cells: Array) -> Array:
        return _moved(cells, square_to_picture(placement.reshape(2, 2)))

    def from_sensor(self, placement: Array, spots: Array) -> Array:
        return _moved(spots, cv2.invertAffineTransform(square_to_picture(placement.reshape(2, 2))))

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_hand(person, take)


def _moved(cells: Array, move: Array) -> Array:
    """`move` is affine, and in pixels."""
    centre = (CELL - 1) / 2 * (1 + 1j)
    pixels, (across, down, shift) = cells * CELL + centre, move[0] + 1j * move[1]
    moved: Array = (across * pixels.real + down * pixels.imag + shift - centre) / CELL
    return moved


def _region_of_hand(grey: Array) -> SkinRegion:
    scale = np.sqrt(_HAND_PIXELS / grey.size)
    grey = resized(grey, (round(grey.shape[1] * scale), round(grey.shape[0] * scale)))
    valleys = hand_valleys(grey)
    if valleys is None:
        raise wrong_trait("a palm, or a hand with spread fingers on a dark background")
    show("valleys", lambda: _with_valleys(grey, valleys))
    return SkinRegion(
        palm_square(grey, valleys), _HAND_LIMITS, _USUAL_HAND, valleys.ravel(), spread=_HAND_SPREAD
    )


def _with_valleys(grey: Array, valleys: Array) -> Array:
    return cv2.polylines(
        cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), [valleys.astype(np.int32)], False, (255, 0, 0), 2
    )
