"""The iris set, and its eyes behind lenses, lids and reflections, and through poor cameras."""

from collections.abc import Callable
from functools import partial

import cv2

from benchmarks.conditions import sensor_dirt
from benchmarks.conditions.condition import Alteration, Condition, half
from benchmarks.conditions.iris_alterations import (
    Design,
    centred,
    dilated,
    heavy_lids,
    interlaced,
    patterned_lens,
    photographed,
    reflected_window,
    ring_of_lights,
    scaled,
    spectacles,
    with_gamma,
)
from benchmarks.degrading import Random, gaussian_noise
from biomux.sdk import Array

_DIRT = (
    *("dust", "scratches", "hairs", "pixel noise", "row and column noise"),
    *("blotchy noise", "stripes", "watermark"),
)


def conditions() -> list[Condition]:
    eyes = half("iris", "casia-interval")
    return [
        Condition("casia-interval", eyes),
        Condition("casia-interval, like eyes", eyes, same_position=True),
        *(
            Condition(name, eyes, alter, in_short_form=name == "faint lens").with_at_most(200, 2)
            for name, alter in alterations().items()
        ),
    ]


def alterations() -> dict[str, Alteration]:
    changes: dict[str, Callable[[Array, Random], Array]] = {
        "faint lens": partial(patterned_lens, opacity=0.12),
        "patterned lens": partial(patterned_lens, opacity=0.35),
        "bold lens with a narrow opening": partial(patterned_lens, opacity=0.5, opening=0.45),
        "lens with a narrow opening": partial(patterned_lens, opacity=0.2, opening=0.45),
        "faint lens with a narrow opening": _lens(0.12, 0.45, Design(11)),
        "lens over the whole iris": _lens(0.15, 0.2, Design(12)),
        "faint lens over the whole iris": _lens(0.08, 0.2, Design(13)),
        "faint shaded lens over the whole iris": _lens(0.14, 0.2, Design(19, two_toned=False)),
        "faint streaked lens over the whole iris": _lens(0.06, 0.2, Design(20, grain=1.5, stretch=8)),
        "fine-grained lens": _lens(0.25, 0.35, Design(14, grain=1)),
        "coarse-grained lens": _lens(0.2, 0.35, Design(15, grain=4)),
        "streaked lens": _lens(0.15, 0.35, Design(16, grain=1.5, stretch=8)),
        "shaded lens": _lens(0.3, 0.35, Design(17, two_toned=False)),
        "pale lens": _lens(-0.2, 0.4, Design(18)),
        "bold texture": partial(with_gamma, gamma=1.6),
        "faint ring of lights": partial(ring_of_lights, brightness=25),
        "ring of lights": partial(ring_of_lights, brightness=120),
        "reflected window": partial(reflected_window, brightness=25),
        "spectacles": spectacles,
        "heavy lids": partial(heavy_lids, opening=0.45),
        "wide pupils": partial(dilated, ratio=0.7),
        "narrow pupils": partial(dilated, ratio=0.18),
        "interlaced": interlaced,
        "blurred": lambda grey, _: cv2.GaussianBlur(grey, (0, 0), 2),
        "motion blur": lambda grey, _: cv2.blur(grey, (9, 1)),
        "low resolution": lambda grey, _: scaled(grey, 0.45),
        "noisy": partial(gaussian_noise, sigma=12),
        "jpeg blocks": lambda grey, _: sensor_dirt.jpeg_blocks(grey, 1),
    }
    return {
        **{name: photographed(change) for name, change in changes.items()},
        **{f"{kind} x{strength}": _dirty(kind, strength) for kind in _DIRT for strength in (0.3, 1)},
        **{
            f"{kind}, centred eyes": _dirty(kind, 0.6, centre=True)
            for kind in ("dust", "pixel noise", "blotchy noise")
        },
    }


def _lens(opacity: float, opening: float, design: Design) -> Callable[[Array, Random], Array]:
    return partial(patterned_lens, opacity=opacity, opening=opening, design=design)


def _dirty(kind: str, strength: float, centre: bool = False) -> Alteration:
    return photographed(
        lambda grey, random: sensor_dirt.KINDS[kind](centred(grey, random) if centre else grey, strength)
    )
