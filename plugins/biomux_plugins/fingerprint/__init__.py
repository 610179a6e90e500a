"""Fingerprints, from pictures and from standard minutiae records."""

from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from typing import Any

from biomux.sdk import FINGERS_AND_SLAPS, Array, Extractor, Image, Template, curves_from_json, hookimpl
from biomux_plugins.fingerprint import quality, records
from biomux_plugins.fingerprint.extraction import screening
from biomux_plugins.fingerprint.extraction.prints import Print
from biomux_plugins.fingerprint.extraction.reading import read_print
from biomux_plugins.fingerprint.matching.key import search_key
from biomux_plugins.fingerprint.matching.layout import pack, unpack
from biomux_plugins.fingerprint.matching.similarity import similarities
from biomux_plugins.fingerprint.slaps import fingers_of
from biomux_plugins.fingerprint.synthetic import synthetic_print


class FingerprintExtractor(Extractor[Image]):
    trait = "fingerprint"
    positions = FINGERS_AND_SLAPS
    space = "fingerprint/minutiae/1"
    curves = curves_from_json(files(__name__).joinpath("curves.json").read_text())
    shortlist = 1500
    record_formats = (records.ISO, records.ANSI)

    def separate(self, capture: Image, position: str, missing: Collection[str]) -> Mapping[str, Image] | None:
        return fingers_of(capture, position, missing)

    def extract(self, capture: Image) -> Template:
        finger, dpi = read_print(capture)
        measures = {
            "minutiae": len(finger.minutiae.places),
            "dpi": dpi,
            "dpi_estimated": float(not finger.true_scale),
        }
        return _template(finger, hints=quality.hints(finger), measures=measures)

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        return similarities(probe.features, [each.features for each in references])

    def read_record(self, data: bytes) -> Template | None:
        if not data.startswith(records.MAGIC):
            return None
        finger = records.decode_record(data)
        return _template(finger, condition="record", measures={"minutiae": len(finger.minutiae.places)})

    def write_record(self, template: Template, record_format: str) -> bytes:
        return self.write_placed_record(template, record_format, "")

    def write_placed_record(self, template: Template, record_format: str, position: str) -> bytes:
        return records.encode_record(unpack(template.features), template.quality, record_format, position)

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_print(person, take)


def _template(finger: Print, **details: Any) -> Template:
    features = pack(finger)
    screening.require_self_match(similarities(features, [features])[0])
    return Template(search_key(finger), quality.rate(finger), features, **details)


@hookimpl
def biomux_extractors() -> list[type[FingerprintExtractor]]:
    return [FingerprintExtractor]
