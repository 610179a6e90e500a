"""Loads an ONNX graph in the form in which it runs, here and on Triton alike."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from biomux.sdk import ModelSpec, NotConfigured


def load_graph(spec: ModelSpec, path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, load_external_data=False)
        _drop_weights_from_inputs(model)
        if spec.adapt:
            spec.adapt(model)
        if spec.pixels:
            _take_rgb_bytes(model.graph, swap_channels=spec.pixels == "bgr")
    except (DecodeError, IndexError, ValueError) as error:
        raise NotConfigured(
            "MODEL_DAMAGED",
            f"{path} is not the ONNX model that {spec.name} needs. Delete it and fetch it again.",
        ) from error
    return model


def _drop_weights_from_inputs(model: onnx.ModelProto) -> None:
    """Old exporters list weights as inputs, which stops the runtime from folding them."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [tensor for tensor in model.graph.input if tensor.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)


def _take_rgb_bytes(graph: onnx.GraphProto, swap_channels: bool) -> None:
    """Channel order is settled here, once, and a quarter of the bytes travel to Triton."""
    floats = graph.input[0]
    batch, channels, height, width = (
        dim.dim_value if dim.dim_value > 0 else dim.dim_param or None
        for dim in floats.type.tensor_type.shape.dim
    )
    order = np.array([2, 1, 0] if swap_channels else [0, 1, 2], np.int64)
    graph.initializer.append(numpy_helper.from_array(order, "pixels_order"))
    steps = [
        helper.make_node("Transpose", ["pixels"], ["pixels_planar"], perm=[0, 3, 1, 2]),
        helper.make_node("Gather", ["pixels_planar", "pixels_order"], ["pixels_ordered"], axis=1),
        helper.make_node("Cast", ["pixels_ordered"], [floats.name], to=TensorProto.FLOAT),
    ]
    for step in reversed(steps):
        graph.node.insert(0, step)
    floats.CopyFrom(
        helper.make_tensor_value_info("pixels", TensorProto.UINT8, [batch, height, width, channels or 3])
    )
