"""The speaker network."""

from typing import TYPE_CHECKING

from biomux.sdk import Array, Model, ModelSpec, unit

if TYPE_CHECKING:
    import onnx


def _average_without_padding(model: "onnx.ModelProto") -> None:
    """Runtimes disagree on whether the overhang of a last, short segment counts as padding."""
    for node in model.graph.node:
        settings = {attribute.name: attribute for attribute in node.attribute}
        padded = "pads" in settings and any(settings["pads"].ints)
        if node.op_type == "AveragePool" and "count_include_pad" in settings and not padded:
            settings["count_include_pad"].i = 0


EMBEDDER = ModelSpec(
    "voice_embedder",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "csukuangfj/speaker-embedding-models",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    alternatives=("campplus.onnx",),
    adapt=_average_without_padding,
)
CALIBRATED_EXPORTS = (EMBEDDER.sha256, "b17004c51d1a87b17d08b1b4fe8027ff6827842b6e894925b96cdcb0d5b7ddc7")
"""Two exports of the checkpoint that the curves, the cohort and the speech check were fitted on."""


def embedding(embedder: Model, frames: Array) -> Array:
    return unit(embedder((frames - frames.mean(axis=0))[None])[0])
