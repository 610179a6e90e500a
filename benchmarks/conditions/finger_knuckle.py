"""Knuckles from clean and dirty sensors, and crops with borders."""

from benchmarks.conditions.condition import Condition
from benchmarks.conditions.line_traits import bordered, clean, dirty, displaced, stored_earlier

TRAIT, CROPS = "finger_knuckle", "polyu-roi"


def conditions() -> list[Condition]:
    return [
        clean(TRAIT, CROPS).with_at_most(400, per_subject=4),
        *dirty(TRAIT, CROPS, short_form="scratches, medium"),
        *displaced(TRAIT, CROPS),
        *bordered(TRAIT, CROPS),
        *stored_earlier(TRAIT, CROPS),
    ]
