"""Finger veins from clean and dirty sensors."""

from benchmarks.conditions.condition import Condition
from benchmarks.conditions.line_traits import clean, dirty, displaced, other_lamps, stored_earlier

TRAIT, FINGERS = "finger_vein", "sdumla"


def conditions() -> list[Condition]:
    return [
        clean(TRAIT, FINGERS),
        *dirty(TRAIT, FINGERS, short_form="pixel noise, mild"),
        *displaced(TRAIT, FINGERS),
        *other_lamps(TRAIT, FINGERS),
        *stored_earlier(TRAIT, FINGERS),
    ]
