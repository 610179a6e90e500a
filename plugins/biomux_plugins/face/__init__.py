"""Face recognition and face liveness."""

from biomux.sdk import ModelSpec, hookimpl
from biomux_plugins.face.extractor import FaceExtractor
from biomux_plugins.face.liveness import FaceLiveness
from biomux_plugins.face.networks import DETECTOR, EMBEDDER, LIVENESS


@hookimpl
def biomux_extractors() -> list[type[FaceExtractor]]:
    return [FaceExtractor]


@hookimpl
def biomux_models() -> list[ModelSpec]:
    return [DETECTOR, EMBEDDER, LIVENESS]


@hookimpl
def biomux_liveness_checks() -> list[type[FaceLiveness]]:
    return [FaceLiveness]
