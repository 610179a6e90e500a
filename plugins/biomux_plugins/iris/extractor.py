"""The iris extractor, stage by stage."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from biomux.sdk import EYES, Array, Extractor, Image, Template, Unusable, curves_from_json, show
from biomux_plugins.common.noise import despeckled
from biomux_plugins.iris.chance import discounted, without_ink
from biomux_plugins.iris.checks import check_eye, check_picture, hints_for, quality_of
from biomux_plugins.iris.codes import COLUMNS, phase_code, redundancy, search_key, signs_of, texture_of
from biomux_plugins.iris.eye import outlined
from biomux_plugins.iris.ink import ink_log_odds
from biomux_plugins.iris.lenses import MAYBE_LENS, SUSPECT_INK_LOG_ODDS, check_no_lens
from biomux_plugins.iris.matching import prepared, similarities
from biomux_plugins.iris.occlusion import without_marks
from biomux_plugins.iris.segmentation import segmented
from biomux_plugins.iris.stripes import STRIPED
from biomux_plugins.iris.synthetic import synthetic_eye

FEATURES = np.dtype(
    [("code", "<u8", (2, COLUMNS)), ("redundancy", "<f8"), ("place", "<f8", 3), ("ink_odds", "<f8")],
    align=True,
)
BATCH = 64
"""References unpacked at a time: few enough to stay in the processor's cache."""


class IrisExtractor(Extractor[Image]):
    """Phase codes of near-infrared pictures of one eye."""

    trait = "iris"
    positions = EYES
    space = "iris/log-gabor/1"
    curves = curves_from_json(files("biomux_plugins.iris").joinpath("curves.json").read_text())
    shortlist = 4000

    def extract(self, capture: Image) -> Template:
        check_picture(capture)
        eye, visible, sheet, clear, texture, measures, striped = segmented(despeckled(capture.grey))
        show("outlines", lambda: outlined(eye))
        show("clear iris", lambda: eye.pixels * visible)
        show("rubber sheet", sheet)
        check_eye(measures)
        if striped:
            raise Unusable(*STRIPED)
        ink = ink_log_odds(texture, clear)
        check_no_lens(eye, sheet, measures, ink)
        clear = without_marks(texture, clear)
        unmarked = texture_of(sheet, clear)
        show("texture", unmarked)
        code = phase_code(unmarked, clear)
        show("code", lambda: np.concatenate(signs_of(code)))
        place = (eye.centre.real, eye.centre.imag, eye.diameter)
        return Template(
            key=search_key(texture),
            quality=quality_of(measures),
            features=np.array((code, redundancy(code), place, np.exp(ink)), FEATURES).tobytes(),
            hints=hints_for(measures) + (MAYBE_LENS,) * (ink > SUSPECT_INK_LOG_ODDS),
            measures=measures._asdict(),
        )

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        own = _unpacked([probe])[0]
        probes = prepared(own["code"])
        results = np.empty(len(references))
        for start in range(0, len(references), BATCH):
            batch = slice(start, start + BATCH)
            others = _unpacked(references[batch])
            # Chance agreement spreads with the root of the redundancy, here the geometric mean of the two.
            chance = np.sqrt(np.sqrt(own["redundancy"] * others["redundancy"]))
            whole, inner = similarities(probes, others["code"].copy()) / chance
            found = discounted(whole, inner, own["place"], others["place"])
            results[batch] = without_ink(found, own["ink_odds"], others["ink_odds"])
        return results

    def synthesize(self, person: int, take: int) -> Image:
        return Image(synthetic_eye(person, take))


def _unpacked(templates: Sequence[Template]) -> Array:
    """Older templates lack the odds of ink, or the place too, which then read as zeros."""
    return np.frombuffer(
        b"".join(each.features.ljust(FEATURES.itemsize, b"\0") for each in templates), FEATURES
    )
