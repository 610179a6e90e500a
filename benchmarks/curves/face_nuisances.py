"""Random forms of what strangers' faces can share, from which the shipped cohort is made."""

from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.conditions import face_alterations as change
from benchmarks.conditions.face_alterations import Change, Colour, Random, worn


def _colour(random: Random) -> Colour:
    """Cloth is often nearly white or black."""
    low, high = [(0, 256), (190, 256), (0, 50)][random.integers(3)]
    red, green, blue = random.integers(low, high, 3).tolist()
    return red, green, blue


def _mask(random: Random) -> list[Change]:
    pattern = int(random.integers(1, 1000)) * (random.random() < 0.25)
    return [worn(change.mask(_colour(random), random.uniform(56, 74), int(random.integers(4)), pattern))]


def _glasses(random: Random) -> list[Change]:
    dark = random.random() < 0.7
    lens, opacity = (
        ((20, 20, 20), random.integers(200, 256)) if dark else (_colour(random), random.integers(256))
    )
    size = random.uniform(12, 19), random.uniform(8, 15)
    return [worn(change.glasses(lens, int(opacity), size, int(random.integers(1, 4))))]


def _cover(random: Random) -> list[Change]:
    edge = random.uniform(0, 18)
    boxes = [
        (0, -20, 112, 28 + edge),
        (10, 62 + edge, 102, 130),
        (15, 42 - edge / 3, 97, 60 + edge / 3),
        (-5, 30, 34 + edge, 120),
        (78 - edge, 30, 117, 120),
    ]
    if (at := random.integers(len(boxes) + 1)) == len(boxes):
        return [worn(change.hood(_colour(random), (30 + edge / 2, 34 + edge)))]
    return [worn(change.band(_colour(random), *boxes[at]))]


def _soft(random: Random) -> list[Change]:
    choices = [
        change.blurred(random.uniform(1.5, 5)),
        change.pixelated(random.uniform(3, 8), cv2.INTER_CUBIC),
    ]
    return [choices[random.integers(2)], change.noisy(random.uniform(0, 25))]


def _moving(random: Random) -> list[Change]:
    degrees = random.choice([0, 90, random.uniform(0, 180)])
    return [change.smeared(random.uniform(6, 22), degrees), change.noisy(random.uniform(0, 8))]


def _blocky(random: Random) -> list[Change]:
    if random.random() < 0.3:
        return [change.compressed(int(random.integers(2, 8)))]
    return [change.pixelated(random.uniform(3, 8))]


def _badly_lit(random: Random) -> list[Change]:
    gain = random.choice([random.uniform(0.15, 0.5), random.uniform(1.6, 3)])
    red, green, blue = (gain * random.uniform(0.5, 1.2, 3)).tolist()
    return [
        change.lit((red, green, blue), random.uniform(0, 100) * (gain < 1)),
        change.noisy(random.uniform(0, 20)),
    ]


def _striped(random: Random) -> list[Change]:
    degrees = random.choice([0, 90, random.uniform(0, 180)])
    return [change.striped(random.uniform(5, 30), random.uniform(0.08, 0.35), degrees)]


def _overlaid(random: Random) -> list[Change]:
    if random.random() < 0.3:
        return [change.noisy(random.uniform(15, 40))]
    if random.random() < 0.5:
        return [
            worn(change.specks(_colour(random), int(random.integers(10, 80)), int(random.integers(1000))))
        ]
    text = "".join(random.choice(list("ABCDEFGHKOPRSTUY"), 8))
    return [worn(change.watermark(text, int(random.integers(60, 200))))]


def _hooded(random: Random) -> list[Change]:
    return [worn(change.hood(_colour(random), (random.uniform(30, 42), random.uniform(34, 52))))]


def _hatted(random: Random) -> list[Change]:
    return [worn(change.band(_colour(random), random.uniform(-10, 12), -20, 108, random.uniform(30, 46)))]


def _stretched(random: Random) -> list[Change]:
    return [change.stretched(random.uniform(1.25, 1.8) ** random.choice([-1, 1]))]


def _wholly_covered(random: Random) -> list[Change]:
    seed = int(random.integers(1, 1000))
    if random.random() < 0.25:  # a doll or a drawing
        red, green, blue = (np.array([225, 175, 140]) + random.integers(-25, 25, 3)).tolist()
        return [worn(change.paint((red, green, blue), 255, seed=seed, holes=False))]
    opacity = min(int(random.integers(200, 300)), 255)
    return [worn(change.paint(_colour(random), opacity, int(random.integers(3)), seed))]


def _made_up(random: Random) -> list[Change]:
    opacity, marks, seed = random.integers((80, 1, 1), (190, 5, 1000)).tolist()
    return [worn(change.paint(_colour(random), opacity, marks, seed))]


def _masked_and_more(random: Random) -> list[Change]:
    return _mask(random) + (_glasses if random.random() < 0.6 else _soft)(random)


NUISANCES: list[Callable[[Random], list[Change]]] = [
    _mask,
    _glasses,
    _cover,
    _soft,
    _blocky,
    _badly_lit,
    _moving,
    _striped,
    _overlaid,
    _masked_and_more,
    _hooded,
    _hatted,
    _stretched,
    _wholly_covered,
    _made_up,
]
MILDER = {NUISANCES.index(_masked_and_more): [NUISANCES.index(each) for each in (_mask, _glasses, _soft)]}
"""A family's check must not take these others for its own, or a plain mask would cost too much."""
