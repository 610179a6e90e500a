"""Palms from clean and dirty sensors, crops with borders, and palms with bold lines."""

from dataclasses import replace

import numpy as np

from benchmarks.conditions.condition import Condition
from benchmarks.conditions.line_traits import bordered, clean, dirty, displaced, stored_earlier
from benchmarks.conditions.sensor_dirt import blotchy_noise, dust, on_sensor, pixels, scratches
from biomux_plugins.common.skin import Texture

TRAIT, CROPS, HANDS = "palmprint", "tongji-roi", "polyu-hand"


def conditions() -> list[Condition]:
    crops, hands = clean(TRAIT, CROPS), clean(TRAIT, HANDS)
    return [
        crops.with_at_most(300, per_subject=3),
        hands,
        _boldest(crops, subjects=36),
        *dirty(TRAIT, CROPS, short_form="dust, medium"),
        *displaced(TRAIT, CROPS),
        *bordered(TRAIT, CROPS),
        *stored_earlier(TRAIT, CROPS),
        *stored_earlier(TRAIT, HANDS),
        *(
            replace(hands, name=f"whole hands, {dirt.__name__}", alter=on_sensor(dirt, 1))
            for dirt in (dust, scratches, blotchy_noise)
        ),
    ]


def _boldest(crops: Condition, subjects: int) -> Condition:
    firsts = crops.with_at_most(len(crops.items), per_subject=1).items
    marks = [Texture.of(pixels(path.read_bytes())).marks for item in firsts for path in item.files.values()]
    chosen = {firsts[at].subject for at in np.argsort(marks)[-subjects:]}
    return replace(
        crops, name="bold main lines", items=[item for item in crops.items if item.subject in chosen]
    )
