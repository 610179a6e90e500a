"""Fingerprints, from pictures and from standard minutiae records."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from biomux.sdk import Array, Extractor, Image, Template, curves_from_json, hookimpl
from biomux_plugins.fingerprint import quality, records
from biomux_plugins.fingerprint.extraction import read_print
from biomux_plugins.fingerprint.key import search_key
from biomux_plugins.fingerprint.layout import pack, unpack
from biomux_plugins.fingerprint.matching import similarities
from biomux_plugins.fingerprint.prints import Print
from biomux_plugins.fingerprint.synthetic import synthetic_print


class FingerprintExtractor(Extractor[Image]):
    trait = "fingerprint"
    space = "fingerprint/minutiae/1"
    curves = curves_from_json(files(__name__).joinpath("curves.json").read_text())
    shortlist = 2000
    record_formats = (records.ISO, records.ANSI)

    def extract(self, capture: Image) -> Template:
        finger, dpi = read_print(capture)
        return _template(finger, "", {"dpi": dpi, "dpi_estimated": float(not finger.true_scale)})

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        return similarities(probe.features, [each.features for each in references])

    def read_record(self, data: bytes) -> Template | None:
        return (
            _template(records.decode_record(data), "record", {}) if data.startswith(records.MAGIC) else None
        )

    def write_record(self, template: Template, record_format: str) -> bytes:
        return records.encode_record(unpack(template.features), template.quality, record_format)

    def synthesize(self, person: int, take: int) -> Image:
        return synthetic_print(person, take)


def _template(finger: Print, condition: str, measures: Mapping[str, float]) -> Template:
    measures = {"minutiae": len(finger.minutiae.places), **measures}
    return Template(
        search_key(finger), quality.rate(finger), pack(finger), condition, quality.hints(finger), measures
    )


@hookimpl
def biomux_extractors() -> list[type[FingerprintExtractor]]:
    return [FingerprintExtractor]
