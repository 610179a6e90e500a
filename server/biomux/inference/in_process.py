"""Runs models on ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

from biomux.inference.batching import Batcher
from biomux.inference.catalogue import BatchedModel
from biomux.inference.files import file_digest, find_file
from biomux.inference.graphs import load_graph, takes_batches
from biomux.sdk import Array, ModelSpec

MAX_BATCH = 16


@dataclass(frozen=True)
class InProcess:
    folder: Path
    lanes: int

    def __call__(self, spec: ModelSpec) -> BatchedModel:
        path = find_file(spec, self.folder)
        graph = load_graph(spec, path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers bring the parallelism
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [tensor.name for tensor in session.get_inputs()]

        def run(inputs: Sequence[Array]) -> Sequence[Array]:
            outputs: Sequence[Array] = session.run(None, dict(zip(names, inputs, strict=True)))
            return outputs

        rows = MAX_BATCH if takes_batches(graph) else 1
        return BatchedModel(spec.name, file_digest(path), Batcher(run, self.lanes, rows))
