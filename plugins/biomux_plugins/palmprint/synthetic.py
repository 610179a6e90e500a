"""A made-up hand, fingers up, on a dark background."""

import cv2
import numpy as np

from biomux.sdk import Image
from biomux_plugins.common.line_drawing import lined_skin, photographed
from biomux_plugins.common.skin import blur

_SIZE = (300, 360)
_PALM = ((60, 140), (240, 330))
_FINGERS = (((78, 150), (45, 50)), ((126, 150), (115, 25)), ((174, 150), (185, 25)), ((222, 150), (255, 50)))


def synthetic_hand(person: int, take: int) -> Image:
    hand = np.zeros(_SIZE[::-1], np.float32)
    cv2.rectangle(hand, *_PALM, 1, cv2.FILLED)
    for root, tip in _FINGERS:
        cv2.line(hand, root, tip, 1, 34)
    skin = lined_skin(_SIZE, [1, person], take, heading=0, spread=np.pi, width=1.2)
    return photographed(10 + 160 * blur(hand, 1.5) * skin, person, take)
