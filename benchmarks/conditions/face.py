"""Faces: each FairFace group, three other corpora, and what strangers' pictures can share."""

import csv
from dataclasses import replace

import cv2

from benchmarks import samples
from benchmarks.conditions import face_alterations as change
from benchmarks.conditions.condition import Condition, half
from benchmarks.conditions.face_alterations import altered, worn
from biomux.evaluation.datasets import Item

ALTERED_CAPTURES = 500
"""Enough for 100,000 pairs of strangers."""
MASK, SUNGLASSES = worn(change.mask((150, 200, 230))), worn(change.glasses((20, 20, 25), 255))
CHANGES: dict[str, list[change.Change]] = {
    "upside down": [change.turned(2)],
    "on their side": [change.turned(1)],
    "drawn mask": [MASK],
    "drawn black mask": [worn(change.mask((25, 25, 30), top=66, pleats=0))],
    "drawn sunglasses": [SUNGLASSES],
    "drawn mask and sunglasses": [MASK, SUNGLASSES],
    "drawn thick glasses": [worn(change.glasses((200, 200, 200), 20, (14, 9), 3))],
    "drawn hood": [worn(change.hood((30, 30, 60)))],
    "drawn cap": [worn(change.band((160, 30, 30), 5, -20, 107, 42))],
    "drawn balaclava": [worn(change.paint((30, 30, 30), 255))],
    "drawn sheet mask": [worn(change.paint((225, 225, 225), 255, seed=1001))],
    "drawn make-up": [worn(change.paint((245, 245, 245), 160, marks=4, seed=1002))],
    "drawn doll's face": [worn(change.paint((230, 185, 150), 255, seed=1003, holes=False))],
    "drawn cage": [worn(change.cage((220, 220, 220)))],
    "drawn beard": [worn(change.beard((170, 255)))],
    "drawn eye patch": [worn(change.eye_patch((10, 10, 10)))],
    "one side hidden": [worn(change.band((200, 160, 130), 66, 30, 115, 120))],
    "watermark": [worn(change.watermark("SPECIMEN", 150))],
    "pixelated": [change.pixelated(5)],
    "coarsely pixelated": [change.pixelated(7)],
    "far away": [change.pixelated(5, cv2.INTER_CUBIC)],
    "blurred": [change.blurred(2)],
    "blurred and noisy": [change.blurred(3), change.noisy(15)],
    "motion blur": [change.smeared(14)],
    "noisy": [change.noisy(30)],
    "dark and noisy": [change.lit(0.25), change.noisy(6)],
    "overexposed": [change.lit(2)],
    "fogged": [change.lit(0.2, 140)],
    "blue light": [change.lit((0.3, 0.5, 1.2))],
    "grey": [change.grey],
    "JPEG at quality 5": [change.compressed(5)],
    "stretched": [change.stretched(1.5)],
    "flicker bands": [change.striped(14, 0.3)],
}


def fairface_groups(*, fitting: bool = False) -> dict[str, list[Item]]:
    """By the publishers' labels, which serve only to fit and to measure the curve."""
    with (samples.DATA / "face" / "fairface.csv").open() as file:
        group_of = {row["subject"]: row["group"] for row in csv.DictReader(file)}
    items = half("face", "fairface", fitting=fitting)
    return {
        name: [i for i in items if group_of[i.subject] == name] for name in sorted(set(group_of.values()))
    }


def conditions() -> list[Condition]:
    lfw, masks, groups = half("face", "lfw"), samples.items("face", "mfr2"), fairface_groups()
    some = Condition("", lfw).with_at_most(ALTERED_CAPTURES, 2)
    return [
        Condition("LFW", lfw),
        Condition("VidTIMIT", samples.items("face", "vidtimit")),
        Condition("real masks", [item for item in masks if "/mask_" in item.label], in_short_form=True),
        Condition("real masks and bare faces", masks),
        *(
            Condition(f"FairFace, {name}", items, in_short_form="indian" in name)
            for name, items in groups.items()
        ),
        *(
            replace(some, name=name, alter=altered(*changes), in_short_form=name == "drawn sunglasses")
            for name, changes in CHANGES.items()
        ),
        *(
            Condition(f"FairFace, {group}, {name}", groups[group], altered(*CHANGES[name]))
            for group in ("black female", "indian female", "southeast asian female", "east asian male")
            for name in ("drawn mask", "drawn sunglasses", "blurred and noisy")
        ),
    ]
