"""Speaker recognition."""

from biomux.sdk import ModelSpec, hookimpl
from biomux_plugins.voice.extractor import VoiceExtractor
from biomux_plugins.voice.network import EMBEDDER


@hookimpl
def biomux_extractors() -> list[type[VoiceExtractor]]:
    return [VoiceExtractor]


@hookimpl
def biomux_models() -> list[ModelSpec]:
    return [EMBEDDER]
