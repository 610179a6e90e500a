"""Tells a live face from a print or a screen with MiniFASNet."""

import cv2
import numpy as np

from biomux.sdk import Array, Audio, Box, Image, LivenessCheck, Models
from biomux_plugins.face.networks import LIVENESS

SIDE = 80
CONTEXT = 2.7
"""The network was trained on the face's box scaled this much, which shows a print's edges."""
LIVE_CLASS = 1


class FaceLiveness(LivenessCheck):
    trait = "face"

    def __init__(self, models: Models) -> None:
        self._network = models.get(LIVENESS.name)

    def check(self, capture: Image | Audio) -> float:
        assert isinstance(capture, Image) and capture.region
        # Plain bilinear, as in training: smoothing would hide the texture that gives a copy away.
        crop = cv2.resize(_surroundings(capture.rgb, capture.region.box), (SIDE, SIDE))
        logits = self._network(crop[None])[0][0]
        return float(logits[LIVE_CLASS] - np.logaddexp.reduce(np.delete(logits, LIVE_CLASS)))


def _surroundings(rgb: Array, box: Box) -> Array:
    """A square around the box, shrunk and moved as needed to stay inside the picture."""
    height, width = rgb.shape[:2]
    side = int(np.clip(CONTEXT * np.sqrt(box.width * box.height), 1, min(width, height)))
    left = int(np.clip(box.x + (box.width - side) / 2, 0, width - side))
    top = int(np.clip(box.y + (box.height - side) / 2, 0, height - side))
    return rgb[top : top + side, left : left + side]
