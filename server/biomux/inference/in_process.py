"""Runs models on ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from biomux.inference.batching import Batcher
from biomux.inference.catalogue import BatchedModel
from biomux.inference.files import file_digest, find_file
from biomux.inference.graphs import load_graph
from biomux.inference.sessions import open_session, takes_batches, tensor_shapes
from biomux.sdk import Array, ModelSpec

MAX_BATCH = 16


@dataclass(frozen=True)
class InProcess:
    folder: Path
    lanes: int

    def __call__(self, spec: ModelSpec) -> BatchedModel:
        path = find_file(spec, self.folder)
        session = open_session(spec.name, load_graph(spec, path))
        names = [tensor.name for tensor in session.get_inputs()]

        def run(inputs: Sequence[Array]) -> Sequence[Array]:
            outputs: Sequence[Array] = session.run(None, dict(zip(names, inputs, strict=True)))
            return outputs

        rows = MAX_BATCH if takes_batches(tensor_shapes(session)) else 1
        return BatchedModel(spec.name, file_digest(path), Batcher(run, self.lanes, rows))
