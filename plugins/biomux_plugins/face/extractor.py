"""From a picture to the embedding of each face in it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np

from biomux.sdk import (
    NO_POSITIONS,
    Array,
    Box,
    Curve,
    Extractor,
    Findings,
    Hint,
    Image,
    Matcher,
    Models,
    Region,
    Template,
    Unusable,
    curves_from_json,
    show,
    unit,
)
from biomux_plugins.face import quality, visibility
from biomux_plugins.face.alignment import SIDE, TEMPLATE, similarity_transform, warped
from biomux_plugins.face.appearance import appearance
from biomux_plugins.face.cohort import Cohort
from biomux_plugins.face.detection import Face, compile_detection, look_again
from biomux_plugins.face.distortion import DistortionCheck, packed, shared_distortion
from biomux_plugins.face.networks import DETECTOR, EDGEFACE_XS_SHA256, EMBEDDER
from biomux_plugins.face.orientation import find_turned_faces

NO_FACE = ("NO_FACE", "No face was found. Look at the camera.")
MIN_CONFIDENCE = 0.75
"""On the second look. Clear faces reach 0.9, and 1 in 100 profiles or masked faces is below this."""
CENTRE_SPREAD = 0.3
"""A face's prominence falls off as a Gaussian of this width, in shares of the picture."""

DISTORTED = Hint("COVERED_OR_DISTORTED", "Uncover your face, hold still, and check that the lens is clean.")
HINTED_DISTORTION = 0.05
POSED_DROP, POSED_MARGIN = 6, 8
"""From the forehead to the chin. What lies around that may be a card in one picture and a room in the other."""
_DATA = files(__package__)

# Others measured SFace on LFW: score 2 at cosine 0.289, and 5 at 0.468. LFW is mostly white men, so each point
# adds a little more than the margin that the worst FairFace group needs with EdgeFace-XS, as
# `python -m benchmarks curves face` prints it.
SFACE_CURVES = {
    "": Curve(
        "face-sface-provisional", (0.12, 0.32, 0.405, 0.48, 0.555, 0.63), (0, 1, 2, 3, 4, 5), provisional=True
    )
}


class FaceExtractor(Extractor[Image]):
    trait = "face"
    positions = NO_POSITIONS
    may_rest = False
    shortlist = 10  # the similarity is the keys' cosine less a little, so the index nearly has the order

    def __init__(self, models: Models) -> None:
        self._detector = models.get(DETECTOR.name)
        self._embedder = models.get(EMBEDDER.name)
        self.space = f"face/five-point/1/{self._embedder.digest[:12]}"
        compile_detection()
        with _DATA.joinpath("distortion.npz").open("rb") as file:
            self._distortion = DistortionCheck.read(file)
        self._distortion(appearance(np.zeros((SIDE, SIDE, 3), np.uint8)))  # compiles it
        with _DATA.joinpath("visibility.npz").open("rb") as file:
            self._visibility = dict(np.load(file))
        self._cohort: Cohort | None = None
        self.curves = SFACE_CURVES if self._embedder.digest == EMBEDDER.sha256 else {}
        if self._embedder.digest == EDGEFACE_XS_SHA256:
            self.curves = curves_from_json(_DATA.joinpath("curves.json").read_text())
            with _DATA.joinpath("cohort.npz").open("rb") as file:
                self._cohort = Cohort.read(file)

    def split(self, capture: Image) -> Sequence[Image]:
        faces = find_turned_faces(self._detector, capture.rgb)
        if not faces:
            raise Unusable(*NO_FACE)
        regions = [Region(face.box, prominence(face.box, capture.rgb), face.landmarks) for face in faces]
        regions.sort(key=lambda region: -region.prominence)
        show("faces", lambda: _outlined(capture.rgb, regions))
        return [replace(capture, pixels=capture.rgb, region=region) for region in regions]

    def extract(self, capture: Image) -> Template:
        face = self._seen_again(capture)
        transform = similarity_transform(face.landmarks)
        aligned = warped(capture.rgb, transform, SIDE)
        show("aligned", aligned)
        eye_distance = float((TEMPLATE[1, 0] - TEMPLATE[0, 0]) / np.hypot(*transform[0, :2]))
        measures = quality.measure(
            aligned, face.landmarks @ transform[:, :2].T + transform[:, 2], eye_distance
        )
        rating, hints = quality.rate(measures)
        measures["distortion"] = distortion = self._distortion(appearance(aligned))
        hints += (DISTORTED,) * (distortion > HINTED_DISTORTION)
        key = unit(self._embedder(aligned[None])[0])
        return Template(key, rating, packed(distortion), hints=hints, measures=measures)

    def assess(self, capture: Image, template: Template) -> Findings:
        aligned = warped(capture.rgb, similarity_transform(self._seen_again(capture).landmarks), SIDE)
        return visibility.findings(aligned, template.measures, self._visibility)

    def posed(self, capture: Image) -> Array:
        transform = similarity_transform(self._seen_again(capture).landmarks, TEMPLATE - (0, POSED_DROP))
        return warped(np.maximum(capture.grey, 1), transform, SIDE)[:, POSED_MARGIN:-POSED_MARGIN]

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        return similarities(probe, references, self._cohort)

    def merge(self, templates: Sequence[Template], weights: Array) -> Template:
        """The mean embedding has less of each frame's noise, and strangers spread against it much as before."""
        key, features = (
            unit(weights @ [each.key for each in templates]),
            max(each.features for each in templates),
        )
        return Template(key, max(each.quality for each in templates), features)

    def _seen_again(self, capture: Image) -> Face:
        face = capture.region and look_again(self._detector, capture.rgb, capture.region.landmarks)
        if not face or face.confidence < MIN_CONFIDENCE:
            raise Unusable(*NO_FACE)
        return face


def similarities(probe: Template, references: Sequence[Template], cohort: Cohort | None) -> Array:
    """The cosine, less what strangers who look like this pair would share."""
    cosines: Array = Matcher().compare(probe, references) - shared_distortion(probe, references)
    return cosines - cohort.shared(probe, references) if cohort else cosines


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
