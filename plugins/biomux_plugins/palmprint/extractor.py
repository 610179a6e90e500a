"""From a picture of a palm to its template."""

from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import Array, Image, Template, curves_from_json, show
from biomux_plugins.common.line_codes import SpectrumKey
from biomux_plugins.common.line_extractor import LineExtractor
from biomux_plugins.common.noise import denoised
from biomux_plugins.common.skin import SkinLimits, Texture, aspect, check_frame, resized, wrong_trait
from biomux_plugins.palmprint.region import SIDE, hand_valleys, palm_square
from biomux_plugins.palmprint.synthetic import synthetic_hand

_CROP_LIMITS = SkinLimits(
    "a palm", max_edges=0.065, max_edges_over_contrast=7.5, min_sharpness=0.45, uprightness=(-0.8, 0.8)
)
# A square cut from a hand may clip the hand's outline.
_HAND_LIMITS = replace(
    _CROP_LIMITS, max_edges=0.2, max_marks=0.14, max_edges_over_contrast=np.inf, min_sharpness=0.5
)
_MAX_CROP_ASPECT = 1.4
_HAND_PIXELS = 110_000


class PalmprintExtractor(LineExtractor):
    trait = "palmprint"
    space = "palmprint/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 200
    region_size = (SIDE, SIDE)
    search_key = SpectrumKey(tiles=(2, 2), bins=(16, 8), highest_frequency=0.15)
    clear_lines = (0.0005, 0.003)
    usual_chance = 5.7
    reach = (12, 12)
    turns = (-12.0, 0.0, 12.0)

    def extract(self, capture: Image) -> Template:
        check_frame(capture.grey, _CROP_LIMITS.subject)
        grey = denoised(capture.grey)
        if aspect(grey) < _MAX_CROP_ASPECT:
            square = resized(grey, self.region_size)
            if Texture.of(square).edges < _CROP_LIMITS.max_edges:
                return self.describe(square, _CROP_LIMITS)
        return self.describe(_square_of_hand(grey), _HAND_LIMITS)

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_hand(person, take)


def _square_of_hand(grey: Array) -> Array:
    scale = np.sqrt(_HAND_PIXELS / grey.size)
    grey = resized(grey, (round(grey.shape[1] * scale), round(grey.shape[0] * scale)))
    valleys = hand_valleys(grey)
    if valleys is None:
        raise wrong_trait("a palm, or a hand with spread fingers on a dark background")
    show("valleys", lambda: _with_valleys(grey, valleys))
    return palm_square(grey, valleys)


def _with_valleys(grey: Array, valleys: Array) -> Array:
    return cv2.polylines(
        cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), [valleys.astype(np.int32)], False, (255, 0, 0), 2
    )
