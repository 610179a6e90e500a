"""Writes a Triton model repository."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2
from tritonclient.utils import np_to_triton_dtype

from biomux.inference.files import file_digest, find_file
from biomux.inference.graphs import load_graph
from biomux.inference.sessions import VARIABLE, open_session, takes_batches, tensor_shapes
from biomux.inference.triton import model_version
from biomux.sdk import ModelSpec, NotConfigured

MAX_BATCH = 64
# By default cuDNN times every algorithm for each new shape, and recordings come in many lengths.
_HEURISTIC_SEARCH = "1"


def export_model(spec: ModelSpec, models: Path, repository: Path, *, gpu: bool, instances: int) -> Path:
    source = find_file(spec, models)
    graph, digest = load_graph(spec, source), file_digest(source)
    # Triton exits unless each output's dims are exactly those that its own session finds.
    shapes = tensor_shapes(open_session(spec.name, graph))
    if shapeless := [name for name, shape in shapes.items() if not shape]:
        raise NotConfigured(
            "MODEL_DAMAGED", f"Triton needs the shape of {shapeless[0]}, which {source} doesn't declare."
        )
    for tensor in graph.graph.output:
        _declare_shape(tensor, shapes[tensor.name])
    # Triton's batcher refuses a tensor that has no axis besides the batch.
    batched = takes_batches(shapes) and all(len(shape) > 1 for shape in shapes.values())
    config = model_config_pb2.ModelConfig(
        name=spec.name,
        backend="onnxruntime",
        max_batch_size=MAX_BATCH if batched else 0,
        input=[_tensor(tensor, shapes[tensor.name], batched) for tensor in graph.graph.input],
        output=[_tensor(tensor, shapes[tensor.name], batched) for tensor in graph.graph.output],
        instance_group=[{"count": instances, "kind": "KIND_GPU" if gpu else "KIND_CPU"}],
        version_policy={"specific": {"versions": [int(model_version(digest))]}},
        parameters={
            "sha256": {"string_value": digest},
            "cudnn_conv_algo_search": {"string_value": _HEURISTIC_SEARCH},
        },
        dynamic_batching={} if batched else None,
    )
    version = repository / spec.name / model_version(digest)
    version.mkdir(parents=True, exist_ok=True)
    onnx.save(graph, version / "model.onnx")
    (version.parent / "config.pbtxt").write_text(text_format.MessageToString(config))
    return version.parent


def _declare_shape(tensor: onnx.ValueInfoProto, shape: list[int]) -> None:
    """Some sizes are only found by optimising the graph, which Triton's runtime may do differently."""
    dims = tensor.type.tensor_type.shape.dim
    while len(dims) < len(shape):
        dims.add()
    for dim, size in zip(dims, shape, strict=False):
        if size != VARIABLE:
            dim.dim_value = size


def _tensor(tensor: onnx.ValueInfoProto, shape: list[int], batched: bool) -> dict[str, Any]:
    kind = np_to_triton_dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type))
    return {"name": tensor.name, "data_type": f"TYPE_{kind}", "dims": shape[1:] if batched else shape}
