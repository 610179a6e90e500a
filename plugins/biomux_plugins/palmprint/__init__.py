"""Palmprints, from a cropped square or a whole hand."""

from biomux.sdk import hookimpl
from biomux_plugins.palmprint.extractor import PalmprintExtractor


@hookimpl
def biomux_extractors() -> list[type[PalmprintExtractor]]:
    return [PalmprintExtractor]
