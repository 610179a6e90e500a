"""The veins of a finger, seen in near-infrared light."""

from biomux.sdk import hookimpl
from biomux_plugins.finger_vein.extractor import VeinExtractor


@hookimpl
def biomux_extractors() -> list[type[VeinExtractor]]:
    return [VeinExtractor]
