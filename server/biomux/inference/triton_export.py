"""Writes a Triton model repository."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2
from tritonclient.utils import np_to_triton_dtype

from biomux.inference.files import file_digest, find_file
from biomux.inference.graphs import load_graph, takes_batches
from biomux.inference.triton import model_version
from biomux.sdk import ModelSpec

MAX_BATCH = 64


def export_model(spec: ModelSpec, models: Path, repository: Path, *, gpu: bool, instances: int) -> Path:
    source = find_file(spec, models)
    graph, digest = load_graph(spec, source), file_digest(source)
    batched = takes_batches(graph)
    config = model_config_pb2.ModelConfig(
        name=spec.name,
        backend="onnxruntime",
        max_batch_size=MAX_BATCH if batched else 0,
        input=[_tensor(tensor, batched) for tensor in graph.graph.input],
        output=[_tensor(tensor, batched) for tensor in graph.graph.output],
        instance_group=[{"count": instances, "kind": "KIND_GPU" if gpu else "KIND_CPU"}],
        version_policy={"specific": {"versions": [int(model_version(digest))]}},
        parameters={"sha256": {"string_value": digest}},
        dynamic_batching={} if batched else None,
    )
    version = repository / spec.name / model_version(digest)
    version.mkdir(parents=True, exist_ok=True)
    onnx.save(graph, version / "model.onnx")
    (version.parent / "config.pbtxt").write_text(text_format.MessageToString(config))
    return version.parent


def _tensor(tensor: onnx.ValueInfoProto, batched: bool) -> dict[str, Any]:
    described = tensor.type.tensor_type
    kind = np_to_triton_dtype(onnx.helper.tensor_dtype_to_np_dtype(described.elem_type))
    dims = [dim.dim_value if dim.dim_value > 0 else -1 for dim in described.shape.dim]
    return {"name": tensor.name, "data_type": f"TYPE_{kind}", "dims": dims[1:] if batched else dims}
