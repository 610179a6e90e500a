"""The conditions that palms, knuckles and finger veins have in common."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import PIL.Image

from benchmarks.conditions.condition import Condition, half
from benchmarks.conditions.sensor_dirt import (
    KINDS,
    Dirt,
    blotchy_noise,
    dust,
    glare,
    hairs,
    moved,
    on_sensor,
    pixels,
    recropped,
    resaved,
    residue,
    scratches,
)
from biomux.sdk import Array, Image, Template

STRENGTHS = {"mild": 0.4, "medium": 1.0, "heavy": 2.0}
FIRST_LAYOUT_BYTES = {"palmprint": 6936, "finger_knuckle": 8280, "finger_vein": 8280}
CAPTURES = 144
"""They give just over 10,000 pairs of strangers."""


def clean(trait: str, name: str) -> Condition:
    return Condition(name, half(trait, name), same_position=True)


def dirty(trait: str, name: str, short_form: str) -> list[Condition]:
    few = _few(trait, name)
    return [
        replace(
            few,
            name=(title := f"{kind}, {word}"),
            alter=on_sensor(dirt, strength),
            in_short_form=title == short_form,
        )
        for kind, dirt in every_dirt(trait, name).items()
        for word, strength in STRENGTHS.items()
    ]


def displaced(trait: str, name: str) -> list[Condition]:
    """Dirt that is not at the same pixels in every file."""
    alterations = {
        "dust, shifted a little": moved(dust, 1, reach=0.02),
        "dust, heavy, shifted far": moved(dust, 2, reach=0.1),
        "scratches, shifted and turned": moved(scratches, 1, reach=0.05, degrees=2),
        "hairs, shifted and turned": moved(hairs, 1, reach=0.05, degrees=2),
        "blotchy noise, mild, shifted": moved(blotchy_noise, 0.5, reach=0.05),
        "residue, mild, shifted": moved(every_dirt(trait, name)["residue"], 0.4, reach=0.05),
        "other hairs, mild, turned": moved(partial(hairs, sensor=1), 0.6, reach=0.1, degrees=3),
        "residue, shifted and turned": moved(every_dirt(trait, name)["residue"], 0.8, reach=0.05, degrees=1),
        "other scratches, cropped anywhere": recropped(partial(scratches, sensor=1), 0.8),
        "other dust, resized and saved as JPEG": resaved(partial(dust, sensor=1), 1),
    }
    few = _few(trait, name)
    return [replace(few, name=f"displaced {title}", alter=alter) for title, alter in alterations.items()]


def other_lamps(trait: str, name: str) -> list[Condition]:
    few = _few(trait, name)
    return [
        replace(
            few, name=f"glare of lamps {sensor}", alter=on_sensor(partial(glare, sensor=sensor), strength)
        )
        for sensor, strength in ((1, 1.5), (2, 2), (3, 3))
    ]


def bordered(trait: str, name: str) -> list[Condition]:
    few = _few(trait, name)
    return [
        replace(few, name=f"{shade} {kind}", alter=partial(_with_border, border=border, grey=grey))
        for kind, border in (("corners", turned), ("padding", padded))
        for shade, grey in (("black", 0), ("grey", 128), ("white", 255))
    ]


def stored_earlier(trait: str, name: str) -> list[Condition]:
    """The references lack what tells where they lay on the sensor, and how dirty it was."""
    few, dirts = replace(_few(trait, name), stored=partial(in_first_layout, trait)), every_dirt(trait, name)
    return [
        replace(few, name=f"earlier references, {name}"),
        *(
            replace(few, name=f"earlier references, {name}, {kind}", alter=on_sensor(dirts[kind], 1))
            for kind in ("residue", "scratches")
        ),
    ]


def in_first_layout(trait: str, template: Template) -> Template:
    return replace(template, features=template.features[: FIRST_LAYOUT_BYTES[trait]])


def every_dirt(trait: str, name: str) -> dict[str, Dirt]:
    (earlier,) = half(trait, name, fitting=True)[0].files.values()
    return KINDS | {"residue": partial(residue, earlier=pixels(earlier.read_bytes()))}


def turned(picture: Array, grey: int, degrees: float = 6, expand: bool = False) -> Array:
    bicubic = PIL.Image.Resampling.BICUBIC
    return np.array(PIL.Image.fromarray(picture).rotate(degrees, bicubic, expand, fillcolor=grey))


def padded(picture: Array, grey: int) -> Array:
    return np.pad(picture, ((12, 20), (30, 6)), constant_values=grey)


def _with_border(
    file: bytes, _: np.random.Generator, border: Callable[[Array, int], Array], grey: int
) -> Image:
    return Image(border(pixels(file), grey))


def _few(trait: str, name: str) -> Condition:
    return Condition(name, half(trait, name)).with_at_most(CAPTURES, per_subject=3)
