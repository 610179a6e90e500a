"""From a near-infrared picture of a finger to its template."""

from importlib.resources import files

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from biomux.sdk import FINGERS, Array, Image, curves_from_json, show
from biomux_plugins.common.dirt import DirtSigns
from biomux_plugins.common.elastic import Reach
from biomux_plugins.common.line_codes import SpectrumKey, smoothed
from biomux_plugins.common.line_extractor import LineExtractor, SkinRegion
from biomux_plugins.common.skin import SkinLimits, landscape, resized, wrong_trait
from biomux_plugins.finger_vein.placement import from_sensor, placement_of, to_sensor
from biomux_plugins.finger_vein.region import SCAN_SIZE, SHEET_SIZE, finger_outline, unrolled
from biomux_plugins.finger_vein.synthetic import synthetic_finger

_LIMITS = SkinLimits(
    "a finger's veins",
    max_edges=0.13,
    min_depth=0.00026,
    max_marks=0.07,
    min_sharpness=0.3,
    max_sharpness=0.9,
    uprightness=(-1.5, 0.6),
)
_USUAL = DirtSigns(
    depth=0.00117,
    sharpness=0.44,
    grain=0.77,
    specks=4.6,
    flare=10.1,
    blotches=1.79,
    streaks=0.56,
    direction=0.79,
    stripes=0.0097,
)
_MIN_EDGE_CLARITY = (0.07, 0.22)  # the fainter edge, and the clearer
_WIDTH_LIMITS = (0.2, 0.93)  # of the picture's height
_MAX_SLANT = 1.0
_MIN_TAPER = 0.4  # the narrowest part over the widest
_LENGTHWISE_SIGMA = 12  # cells
_MAX_LENGTHWISE = 0.55  # the mean sign along a row


class VeinExtractor(LineExtractor):
    trait = "finger_vein"
    positions = FINGERS
    space = "finger_vein/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 400
    subject = _LIMITS.subject
    region_size = SHEET_SIZE
    search_key = SpectrumKey(tiles=(1, 4), bins=(18, 7), highest_frequency=0.15)
    clear_lines = (0.0002, 0.0008)
    usual_chance = 6.2
    # Chance agreement is mostly a share of the overlap. With the root, a rolled finger loses to a wrong, full one.
    reach = Reach(24, 14, overlap_power=0.9)
    unrolled = True
    glare_halo = 8
    lamp_slope = 0.033  # light that comes through a thin joint clips too, but gently, and marks that finger
    ordinary = 0.185
    rigid_chance = 0.015
    similarity_per_fixed = 1.0
    unhidden_by_dirt = ((4, 8, 12), (0, 0.035, 0.04))
    drift_spread = 0.021
    usual_shading = 0.5
    nearest_shading = 4.5

    def find_region(self, grey: Array) -> SkinRegion:
        scan = resized(landscape(grey), SCAN_SIZE)
        edges, clarity = finger_outline(scan)
        show("outline", lambda: _with_outline(scan, edges))
        if not _is_finger(edges, clarity):
            raise wrong_trait("a lit finger that lies across a darker background")
        return SkinRegion(unrolled(scan, edges), _LIMITS, _USUAL, placement_of(edges))

    def distinctive(self, code: Array) -> Array:
        """Every finger has bright rims and shading that run its whole length. They would also hide a roll."""
        code = smoothed(code)  # veins are wide and faint, so the finest signs are noise
        lengthwise = gaussian_filter1d(code, _LENGTHWISE_SIGMA, output=np.float32)
        kept: Array = code * (code * lengthwise < _MAX_LENGTHWISE)
        return kept

    def to_sensor(self, placement: Array, cells: Array) -> Array:
        return to_sensor(placement, cells)

    def from_sensor(self, placement: Array, spots: Array) -> Array:
        return from_sensor(placement, spots)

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
