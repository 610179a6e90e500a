"""A simulated camera: LFW pictures walk into a 720p scene, linger, and walk out."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array
from biomux_client.sources import JPEG_QUALITY

WIDTH, HEIGHT, FPS = 1280, 720, 25
WALK_SECONDS = 1.0
GRAIN = 3.0


class Episode(NamedTuple):
    """The empty scene, then one person's visit."""

    frames: list[bytes]
    arrival_seconds: float


def film(pictures: Sequence[Path]) -> list[Episode]:
    random = np.random.default_rng(0)
    blotches = [random.normal(0, spread, (rows, 2 * rows, 3)) for rows, spread in ((5, 35), (90, 8))]
    scene = 120 + sum(cv2.resize(each, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for each in blotches)
    backdrop = np.clip(scene, 0, 255).astype(np.uint8)
    grains = [random.normal(0, GRAIN, backdrop.shape).round().astype(np.int8) for _ in range(4)]

    def shot(pixels: Array) -> bytes:
        grainy = cv2.add(pixels, grains[random.integers(len(grains))], dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    episodes = []
    for path in pictures:
        person = np.asarray(cv2.imread(str(path)))[25:225, 50:200]  # without the bystanders
        empty, seconds, scale = random.uniform(1, 4), random.uniform(3, 5), random.uniform(1.4, 2.6)
        frames = [shot(backdrop) for _ in range(int(empty * FPS))]
        frames += [
            shot(_posed(backdrop, person, at, seconds, scale)) for at in np.arange(0, seconds, 1 / FPS)
        ]
        episodes.append(Episode(frames, int(empty * FPS) / FPS))
    return episodes


def _posed(backdrop: Array, person: Array, at: float, seconds: float, scale: float) -> Array:
    times, margin = [0, WALK_SECONDS, seconds - WALK_SECONDS, seconds], 75 * scale
    across = np.interp(at, times, [-margin, 0.45 * WIDTH, 0.55 * WIDTH, WIDTH + margin])
    move: Array = cv2.getRotationMatrix2D((75, 100), 5 * np.sin(3 * at), scale * (0.9 + 0.2 * at / seconds))
    move[:, 2] += (across - 75, HEIGHT / 2 - 100 + 12 * np.sin(9 * at))
    return cv2.warpAffine(person, move, (WIDTH, HEIGHT), backdrop.copy(), borderMode=cv2.BORDER_TRANSPARENT)
