"""From a picture of a knuckle to its template."""

from importlib.resources import files

from biomux.sdk import FINGERS, Array, Image, curves_from_json
from biomux_plugins.common.borders import without_border
from biomux_plugins.common.dirt import DirtSigns
from biomux_plugins.common.elastic import Reach
from biomux_plugins.common.line_codes import SpectrumKey
from biomux_plugins.common.line_extractor import LineExtractor, SkinRegion
from biomux_plugins.common.skin import SkinLimits, aspect, wrong_trait
from biomux_plugins.finger_knuckle.region import REGION_SIZE, knuckle_region
from biomux_plugins.finger_knuckle.synthetic import synthetic_knuckle

_LIMITS = SkinLimits(
    "a knuckle", max_edges=0.09, max_edges_over_contrast=8.0, min_sharpness=0.48, uprightness=(-0.5, 1.5)
)
_USUAL = DirtSigns(
    depth=0.0025,
    sharpness=0.87,
    grain=0.94,
    specks=5.1,
    flare=3.2,
    blotches=1.83,
    streaks=0.55,
    direction=1.29,
    stripes=0.0034,
)
_MIN_ASPECT = 1.2


class KnuckleExtractor(LineExtractor):
    trait = "finger_knuckle"
    positions = FINGERS
    space = "finger_knuckle/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 200
    subject = _LIMITS.subject
    region_size = REGION_SIZE
    search_key = SpectrumKey(tiles=(1, 3), bins=(12, 14), highest_frequency=0.25)
    clear_lines = (0.0008, 0.0017)
    usual_chance = 5.7
    reach = Reach(16, 32, overlap_power=0.9, scale=0.94)
    ordinary = 0.218
    glare_halo = 8  # a knuckle is bright and shiny, so a lamp soon clips it
    drift_spread = 0.031
    nearest_shading = 2.9

    def find_region(self, grey: Array) -> SkinRegion:
        crop, known = without_border(grey, aspect=2) or (grey, None)
        if aspect(crop) < _MIN_ASPECT:
            raise wrong_trait("a knuckle, cropped to about twice as long as wide")
        return SkinRegion(
            knuckle_region(crop), _LIMITS, _USUAL, known=None if known is None else knuckle_region(known)
        )

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_knuckle(person, take)
