"""The creases on the back of a finger's middle joint."""

from biomux.sdk import hookimpl
from biomux_plugins.finger_knuckle.extractor import KnuckleExtractor


@hookimpl
def biomux_extractors() -> list[type[KnuckleExtractor]]:
    return [KnuckleExtractor]
