"""Iris recognition from near-infrared pictures."""

from biomux.sdk import hookimpl
from biomux_plugins.iris.extractor import IrisExtractor


@hookimpl
def biomux_extractors() -> list[type[IrisExtractor]]:
    return [IrisExtractor]
