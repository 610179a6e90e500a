"""Plugins that misbehave, each in its own way. A picture's first pixel picks the fault."""

import time

import numpy as np

from biomux.sdk import Curve, Extractor, Fuser, Template, hookimpl, unit

SOUND, THROWS, NAN_KEY, NAN_QUALITY, NAN_SIMILARITY, SLOW = range(6)


class Moody(Extractor):
    trait = "moody"
    space = "moody/1"
    curves = {"": Curve("moody", (0, 1), (0, 9))}  # noqa: RUF012

    def extract(self, capture):
        fault = capture.grey[0, 0]
        if fault == THROWS:
            raise ZeroDivisionError("on purpose")
        time.sleep(0.5 * (fault == SLOW))
        key = np.full(4, np.nan, np.float32) if fault == NAN_KEY else unit(np.ones(4))
        return Template(key, float("nan") if fault == NAN_QUALITY else 1.0, bytes([fault]))

    def compare(self, probe, references):
        return super().compare(probe, references) * (np.nan if probe.features[0] == NAN_SIMILARITY else 1)


class Weakest(Fuser):
    name = "weakest"

    def fuse(self, traits):
        return np.nanmin([trait.scores for trait in traits], axis=0)


@hookimpl
def biomux_extractors():
    return [Moody]


@hookimpl
def biomux_fusers():
    return [Weakest()]
