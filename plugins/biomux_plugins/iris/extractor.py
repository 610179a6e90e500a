"""The iris extractor, stage by stage."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from biomux.sdk import Array, Extractor, Image, Template, Unusable, curves_from_json, show
from biomux_plugins.common.noise import despeckled
from biomux_plugins.iris.checks import NO_EYE, check_eye, check_picture, hints_for, quality_of
from biomux_plugins.iris.codes import COLUMNS, phase_code, redundancy, search_key, signs_of, texture_of
from biomux_plugins.iris.eye import find_eye, outlined, rubber_sheet
from biomux_plugins.iris.matching import prepared, similarities
from biomux_plugins.iris.measures import measures_of
from biomux_plugins.iris.occlusion import clear_iris
from biomux_plugins.iris.synthetic import synthetic_eye

FEATURES = np.dtype([("code", "<u8", (2, COLUMNS)), ("redundancy", "<f8")], align=True)
BATCH = 64
"""References unpacked at a time: few enough to stay in the processor's cache."""


class IrisExtractor(Extractor[Image]):
    """Phase codes of near-infrared pictures of one eye."""

    trait = "iris"
    space = "iris/log-gabor/1"
    curves = curves_from_json(files("biomux_plugins.iris").joinpath("curves.json").read_text())
    shortlist = 4000

    def extract(self, capture: Image) -> Template:
        check_picture(capture)
        eye = find_eye(despeckled(capture.grey))
        if eye is None:
            raise Unusable(*NO_EYE)
        show("outlines", lambda: outlined(eye))
        clear = clear_iris(eye)
        show("clear iris", lambda: eye.pixels * clear)
        sheet, clear_sheet = rubber_sheet(eye, eye.pixels), rubber_sheet(eye, clear)
        show("rubber sheet", sheet)
        texture = texture_of(sheet, clear_sheet)
        show("texture", texture)
        measures = measures_of(eye, texture, clear_sheet)
        check_eye(measures)
        code = phase_code(texture, clear_sheet)
        show("code", lambda: np.concatenate(signs_of(code)))
        return Template(
            key=search_key(texture),
            quality=quality_of(measures),
            features=np.array((code, redundancy(code)), FEATURES).tobytes(),
            hints=hints_for(measures),
            measures=measures._asdict(),
        )

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        own = np.frombuffer(probe.features, FEATURES)[0]
        probes = prepared(own["code"])
        results = np.empty(len(references))
        for start in range(0, len(references), BATCH):
            batch = slice(start, start + BATCH)
            others = np.frombuffer(b"".join(each.features for each in references[batch]), FEATURES)
            # Chance agreement spreads with the root of the redundancy, here the geometric mean of the two.
            chance = np.sqrt(np.sqrt(own["redundancy"] * others["redundancy"]))
            results[batch] = similarities(probes, others["code"].copy()) / chance
        return results

    def synthesize(self, person: int, take: int) -> Image:
        return Image(synthetic_eye(person, take))
