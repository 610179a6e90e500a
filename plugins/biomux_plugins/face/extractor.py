"""From a picture to the embedding of each face in it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import (
    Array,
    Box,
    Curve,
    Extractor,
    Image,
    Models,
    Region,
    Template,
    Unusable,
    curves_from_json,
    show,
    unit,
)
from biomux_plugins.face import quality
from biomux_plugins.face.alignment import SIDE, TEMPLATE, similarity_transform, warped
from biomux_plugins.face.detection import compile_detection, find_faces, look_again
from biomux_plugins.face.networks import DETECTOR, EDGEFACE_XS_SHA256, EMBEDDER

NO_FACE = ("NO_FACE", "No face was found. Look at the camera.")
MIN_CONFIDENCE = 0.8
"""On the second look, where real faces reach 0.88."""
CENTRE_SPREAD = 0.3
"""A face's prominence falls off as a Gaussian of this width, in shares of the picture."""

# SFace's publisher gives the threshold 0.363. Its rate, and the step to each further factor of ten, are estimates.
PROVISIONAL_CURVES = {"": Curve("face-provisional", (0.0, 0.363, 0.438), (0, 3, 4), provisional=True)}


class FaceExtractor(Extractor[Image]):
    trait = "face"
    shortlist = 10  # the key is the whole template, so the index already has the order

    def __init__(self, models: Models) -> None:
        self._detector = models.get(DETECTOR.name)
        self._embedder = models.get(EMBEDDER.name)
        self.space = f"face/five-point/1/{self._embedder.digest[:12]}"
        compile_detection()
        self.curves = PROVISIONAL_CURVES
        if self._embedder.digest == EDGEFACE_XS_SHA256:
            self.curves = curves_from_json(files(__package__).joinpath("curves.json").read_text())

    def split(self, capture: Image) -> Sequence[Image]:
        faces = find_faces(self._detector, capture.rgb)
        if not faces:
            raise Unusable(*NO_FACE)
        regions = [Region(face.box, prominence(face.box, capture.rgb), face.landmarks) for face in faces]
        regions.sort(key=lambda region: -region.prominence)
        show("faces", lambda: _outlined(capture.rgb, regions))
        return [replace(capture, pixels=capture.rgb, region=region) for region in regions]

    def extract(self, capture: Image) -> Template:
        face = capture.region and look_again(self._detector, capture.rgb, capture.region.landmarks)
        if not face or face.confidence < MIN_CONFIDENCE:
            raise Unusable(*NO_FACE)
        transform = similarity_transform(face.landmarks)
        aligned = warped(capture.rgb, transform, SIDE)
        show("aligned", aligned)
        eye_distance = float((TEMPLATE[1, 0] - TEMPLATE[0, 0]) / np.hypot(*transform[0, :2]))
        measures = quality.measure(
            aligned, face.landmarks @ transform[:, :2].T + transform[:, 2], eye_distance
        )
        rating, hints = quality.rate(measures)
        return Template(unit(self._embedder(aligned[None])[0]), rating, hints=hints, measures=measures)

    def merge(self, templates: Sequence[Template], weights: Array) -> Template:
        """The mean embedding has less of each frame's noise, and strangers spread against it much as before."""
        return Template(
            unit(weights @ [each.key for each in templates]), max(each.quality for each in templates)
        )


def prominence(box: Box, rgb: Array) -> float:
    across = (box.x + box.width / 2) / rgb.shape[1] - 0.5
    down = (box.y + box.height / 2) / rgb.shape[0] - 0.5
    return float(np.sqrt(box.width * box.height) * np.exp(-(across**2 + down**2) / (2 * CENTRE_SPREAD**2)))


def _outlined(rgb: Array, regions: Sequence[Region]) -> Array:
    picture, pen = rgb.copy(), max(1, rgb.shape[0] // 250)
    for region in regions:
        colour = (0, 220, 0) if region is regions[0] else (255, 160, 0)
        cv2.rectangle(picture, [round(value) for value in region.box], colour, pen)
        for x, y in region.landmarks:
            cv2.circle(picture, (round(x), round(y)), 2 * pen, colour, -1)
    return picture
