"""How a plugin names a network and runs it without knowing where it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from biomux.sdk.captures import Array

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True)
class ModelSpec:
    """An ONNX file in the models folder, and where on the Hugging Face hub it comes from."""

    name: str
    file: str
    repo: str = ""
    sha256: str = ""
    alternatives: tuple[str, ...] = ()
    """Other files with the same inputs, used where `file` is absent."""
    pixels: Literal["rgb", "bgr"] | None = None
    """The channel order of a float NCHW input. Callers then always pass uint8 RGB, N x H x W x 3."""
    adapt: Callable[["onnx.ModelProto"], None] | None = None
    """Edits the graph as it is loaded or exported."""


class Model(Protocol):
    @property
    def digest(self) -> str:
        """The SHA-256 of the model's file."""

    def __call__(self, *inputs: Array) -> list[Array]:
        """Runs the graph. The first axis of every array is the batch; the outputs are the caller's own."""


class Models(Protocol):
    def get(self, name: str) -> Model:
        """The model of a `ModelSpec`. Raises `NotConfigured`, with the fix, if it is missing."""
