"""Hands plugins the models that they name."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from biomux.inference.batching import Batcher
from biomux.sdk import Array, Model, ModelSpec, NotConfigured
from biomux.telemetry.stages import timed


@dataclass(frozen=True)
class BatchedModel:
    name: str
    digest: str
    batcher: Batcher

    def __call__(self, *inputs: Array) -> list[Array]:
        with timed(f"model:{self.name}"):
            return self.batcher(inputs)


Backend = Callable[[ModelSpec], BatchedModel]


class Catalogue:
    """Loads each model on first use, and shares it among all who ask."""

    def __init__(self, specs: Iterable[ModelSpec], backend: Backend) -> None:
        self._specs = {spec.name: spec for spec in specs}
        self._backend = backend
        self._loaded: dict[str, Model] = {}
        self._lock = threading.Lock()

    def add(self, spec: ModelSpec) -> None:
        self._specs[spec.name] = spec

    def unload(self, name: str) -> None:
        with self._lock:
            self._loaded.pop(name, None)

    def get(self, name: str) -> Model:
        if name not in self._specs:
            raise NotConfigured("MODEL_UNKNOWN", f"No plugin declares a model named {name!r}.")
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = self._backend(self._specs[name])
            return self._loaded[name]
