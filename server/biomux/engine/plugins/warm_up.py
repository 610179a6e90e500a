"""Compiles and loads what the first caller would otherwise wait for."""

from contextlib import suppress

from biomux.engine.plugins.components import Components
from biomux.engine.plugins.isolation import guarded
from biomux.errors import BiomuxError


def warm_up(components: Components) -> None:
    for trait in components.plugins.extractors:
        with suppress(BiomuxError), guarded(trait):  # health and the log report a trait that is down
            extractor = components.extractor(trait)
            if capture := extractor.synthesize(0, 0):
                template = extractor.extract(extractor.split(capture)[0])
                extractor.compare(template, [template])
