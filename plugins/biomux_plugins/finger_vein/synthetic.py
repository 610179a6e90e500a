"""A made-up finger that glows across a dark scanner."""

import numpy as np

from biomux.sdk import Image
from biomux_plugins.common.line_drawing import lined_skin, photographed
from biomux_plugins.common.skin import blur
from biomux_plugins.finger_vein.region import SCAN_SIZE


def synthetic_finger(person: int, take: int) -> Image:
    width, height = SCAN_SIZE
    finger = abs(np.arange(height) - height / 2)[:, None] < np.linspace(70, 58, width)
    veins = lined_skin(SCAN_SIZE, [3, person], take, heading=0, spread=0.6, width=2.5)
    return photographed(10 + 110 * blur(finger.astype(np.float32), 1.5) * veins, person, take)
