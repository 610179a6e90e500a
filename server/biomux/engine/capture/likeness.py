"""Tells faces apart in a bundle's stream, with the server's own extractor: the bundle's can't be compared alone."""

from dataclasses import replace

from biomux.engine.plugins.isolation import checked, guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.errors import Unusable
from biomux.sdk import Image, Slot, Template
from biomux.telemetry.stages import timed

SAME_PERSON_OVERLAP = 0.2
"""Two detectors draw different boxes round one face."""


def likeness_of(pipeline: Pipeline, slot: Slot, person: Image) -> Template | None:
    if not person.region or not (follower := pipeline.follower(slot)):
        return None
    try:
        with timed(f"extract:{slot.trait}"), guarded(slot.trait):
            found = follower.split(replace(person, region=None))
            overlaps = {each: each.region.box.overlap(person.region.box) for each in found if each.region}
            if max(overlaps.values(), default=0) < SAME_PERSON_OVERLAP:
                return None
            return checked(follower.extract(max(overlaps, key=overlaps.__getitem__)))
    except Unusable:
        return None
