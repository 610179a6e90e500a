"""A made-up knuckle: creases that run across the finger."""

import numpy as np

from biomux.sdk import Image
from biomux_plugins.common.line_drawing import lined_skin, photographed


def synthetic_knuckle(person: int, take: int) -> Image:
    skin = lined_skin((220, 110), [2, person], take, heading=np.pi / 2, spread=0.6, width=1.2)
    return photographed(180 * skin, person, take)
