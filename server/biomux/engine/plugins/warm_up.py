"""Compiles and loads what the first caller would otherwise wait for."""

import logging
from contextlib import suppress

from biomux.engine.plugins.components import Components
from biomux.engine.plugins.isolation import guarded
from biomux.errors import BiomuxError

log = logging.getLogger(__name__)


def warm_up(components: Components) -> None:
    for trait in components.plugins.extractors:
        with suppress(BiomuxError), guarded(trait):  # health and the log report a trait that is down
            extractor = components.extractor(trait)
            if not extractor.curves:
                log.warning(
                    "The %s network is unknown: it decides nothing until `biomux calibrate` is run", trait
                )
            if capture := extractor.synthesize(0, 0):
                template = extractor.extract(extractor.split(capture)[0])
                extractor.compare(template, [template])
