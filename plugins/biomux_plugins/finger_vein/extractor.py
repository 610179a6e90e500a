"""From a near-infrared picture of a finger to its template."""

from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import Array, Image, Template, curves_from_json, show
from biomux_plugins.common.line_codes import SpectrumKey
from biomux_plugins.common.line_extractor import LineExtractor
from biomux_plugins.common.noise import denoised
from biomux_plugins.common.skin import SkinLimits, check_frame, landscape, resized, wrong_trait
from biomux_plugins.finger_vein.region import SCAN_SIZE, SHEET_SIZE, finger_outline, unrolled
from biomux_plugins.finger_vein.synthetic import synthetic_finger

_LIMITS = SkinLimits(
    "a finger's veins",
    max_edges=0.13,
    max_marks=0.07,
    min_sharpness=0.3,
    max_sharpness=0.78,
    uprightness=(-1.5, 0.4),
)
_MIN_EDGE_CLARITY = (0.12, 0.3)  # the fainter edge, and the clearer
_WIDTH_LIMITS = (0.2, 0.93)  # of the picture's height
_MAX_SLANT = 0.7
_MIN_TAPER = 0.4  # the narrowest part over the widest


class VeinExtractor(LineExtractor):
    trait = "finger_vein"
    space = "finger_vein/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 400
    region_size = SHEET_SIZE
    search_key = SpectrumKey(tiles=(1, 4), bins=(18, 7), highest_frequency=0.15)
    clear_lines = (0.0002, 0.0015)
    usual_chance = 6.5
    reach = (20, 14)

    def extract(self, capture: Image) -> Template:
        check_frame(capture.grey, _LIMITS.subject)
        grey = denoised(capture.grey)
        scan = resized(landscape(grey), SCAN_SIZE)
        edges, clarity = finger_outline(scan)
        show("outline", lambda: _with_outline(scan, edges))
        if not _is_finger(edges, clarity):
            raise wrong_trait("a lit finger that lies across a darker background")
        return self.describe(unrolled(scan, edges), _LIMITS)

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_finger(person, take)


def _is_finger(edges: Array, clarity: Array) -> bool:
    narrowest, widest = np.percentile(edges[1] - edges[0], (10, 90))
    clear = (np.sort(np.median(clarity, axis=1)) > _MIN_EDGE_CLARITY).all()
    thinnest, thickest = np.multiply(_WIDTH_LIMITS, SCAN_SIZE[1])
    level = np.percentile(abs(np.diff(edges)), 90) < _MAX_SLANT
    return bool(clear and level and max(thinnest, _MIN_TAPER * widest) < narrowest < thickest)


def _with_outline(scan: Array, edges: Array) -> Array:
    curves = [np.column_stack([np.arange(len(edge)), edge]).astype(np.int32) for edge in edges]
    return cv2.polylines(cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB), curves, False, (255, 0, 0))
