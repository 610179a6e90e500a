"""A plugin for a new trait: the lids and skin around the eye, in a near-infrared close-up."""

import cv2
import numpy as np

from biomux.sdk import Curve, Extractor, Image, Template, Unusable, hookimpl, show, unit

SIZE = (64, 56)
MIN_CONTRAST = 8


class Periocular(Extractor[Image]):
    trait = "periocular"
    space = "periocular/edges/1"
    # A cautious guess, until `biomux calibrate` fits one on labelled captures.
    curves = {"": Curve("periocular-guess", (0.0, 0.85, 0.9), (0, 3, 4), provisional=True)}  # noqa: RUF012

    def extract(self, capture: Image) -> Template:
        small = cv2.resize(capture.grey, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        if small.std() < MIN_CONTRAST:
            raise Unusable("NO_EYE", "Look into the camera.")
        edges = np.tanh((small - cv2.GaussianBlur(small, (0, 0), 3)) / 8)
        show("edges", edges)
        key = cv2.resize(edges, (24, 20), interpolation=cv2.INTER_AREA)
        return Template(unit(key - key.mean()), quality=min(1.0, float(small.std()) / 40))


@hookimpl
def biomux_extractors() -> list[type[Periocular]]:
    return [Periocular]
