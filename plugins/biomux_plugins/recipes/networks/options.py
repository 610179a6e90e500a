"""What each network reads of its part's options. The parts import the networks, never the other way."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Protocol, Self

from biomux.sdk import Array, Optimiser

Member = Literal["bilstm", "dcnn", "lstm", "bigru"]


class Schedule(Protocol):
    epochs: int
    rate: float


class DenoiserOptions(Schedule, Protocol):
    channels: int
    noise: float


class TokeniserOptions(Schedule, Protocol):
    margin: float
    width: int
    shift: tuple[float, float]
    degrees: float


class MixerOptions(TokeniserOptions, Protocol):
    patch: tuple[int, int]
    layers: int


class VaeOptions(TokeniserOptions, Protocol):
    channels: int
    divergence: float


class CrossAttentionOptions(Schedule, Protocol):
    margin: float
    layers: int
    heads: int


class GrffOptions(Schedule, Protocol):
    margin: float
    to_gru: tuple[str, ...]
    lstm_units: int
    gru_units: int
    order: float
    only: Literal["", "lstm", "gru"]


class EfficientNetOptions(Schedule, Protocol):
    after: int
    weights: str
    grid: int
    batch: int
    dropout: float


class EnsembleOptions(Schedule, Protocol):
    members: tuple[Member, ...]
    runs: int
    tuner: Optimiser | None
    weigher: Optimiser | None
    batch: int
    units: int
    filters: int
    dropout: float
    width: int

    @property
    def piece_names(self) -> list[str]: ...
    def pieces(self, features: Array, layers: Mapping[str, Array]) -> dict[str, Array]: ...
    def tuned(self, place: Array) -> Self: ...
    def written(self) -> dict[str, Any]: ...
    def model_copy(self, *, update: Mapping[str, Any]) -> Self: ...
    def __iter__(self) -> Iterator[tuple[str, Any]]: ...
