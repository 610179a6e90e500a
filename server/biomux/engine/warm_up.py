"""Compiles and loads what the first caller would otherwise wait for."""

from contextlib import suppress

import numpy as np

from biomux.engine.plugins import guarded
from biomux.engine.toolkit import Toolkit
from biomux.errors import BiomuxError
from biomux.gallery.index import KeyIndex
from biomux.gallery.values import Entry
from biomux.sdk import Template, unit


def warm_up(toolkit: Toolkit) -> None:
    for trait in toolkit.plugins.extractors:
        with suppress(BiomuxError), guarded(trait):  # health and the log report a trait that is down
            extractor = toolkit.extractor(trait)
            if capture := extractor.synthesize(0, 0):
                template = extractor.extract(extractor.split(capture)[0])
                extractor.compare(template, [template])
    index, key = KeyIndex("", 8), unit(np.ones(8))
    index.put([1], [(1, Entry("", "", "", Template(key, 1)))])
    index.nearest(key, "", 1)
