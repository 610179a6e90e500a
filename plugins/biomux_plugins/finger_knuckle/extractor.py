"""From a picture of a knuckle to its template."""

from importlib.resources import files

from biomux.sdk import Image, Template, curves_from_json
from biomux_plugins.common.line_codes import SpectrumKey
from biomux_plugins.common.line_extractor import LineExtractor
from biomux_plugins.common.noise import denoised
from biomux_plugins.common.skin import SkinLimits, aspect, check_frame, wrong_trait
from biomux_plugins.finger_knuckle.region import REGION_SIZE, knuckle_region
from biomux_plugins.finger_knuckle.synthetic import synthetic_knuckle

_LIMITS = SkinLimits(
    "a knuckle", max_edges=0.09, max_edges_over_contrast=8.0, min_sharpness=0.53, uprightness=(-0.35, 1.5)
)
_MIN_ASPECT = 1.2


class KnuckleExtractor(LineExtractor):
    trait = "finger_knuckle"
    space = "finger_knuckle/line-code/1"
    curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())
    shortlist = 200
    region_size = REGION_SIZE
    search_key = SpectrumKey(tiles=(1, 3), bins=(12, 14), highest_frequency=0.25)
    clear_lines = (0.0008, 0.003)
    usual_chance = 5.7
    reach = (16, 32)

    def extract(self, capture: Image) -> Template:
        check_frame(capture.grey, _LIMITS.subject)
        grey = denoised(capture.grey)
        if aspect(grey) < _MIN_ASPECT:
            raise wrong_trait("a knuckle, cropped to about twice as long as wide")
        return self.describe(knuckle_region(grey), _LIMITS)

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_knuckle(person, take)
