"""The three face networks."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from biomux.sdk import ModelSpec

STRIDES = (8, 16, 32)


def _any_size_best_cells(model: onnx.ModelProto) -> None:
    """Frees YuNet's batch and picture size, and joins its twelve outputs into one table of cells."""
    graph = model.graph
    shapes = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    for tensor in graph.initializer:
        if tensor.name in shapes:
            keep_batch = np.array([0, *numpy_helper.to_array(tensor)[1:]], np.int64)
            tensor.CopyFrom(numpy_helper.from_array(keep_batch, tensor.name))
    dims = graph.input[0].type.tensor_type.shape.dim
    dims[0].dim_param, dims[2].dim_param, dims[3].dim_param = "batch", "height", "width"
    for stride in STRIDES:
        graph.node.append(helper.make_node("Mul", [f"cls_{stride}", f"obj_{stride}"], [f"face_{stride}"]))
        columns = [f"{name}_{stride}" for name in ("face", "bbox", "kps")]
        graph.node.append(helper.make_node("Concat", columns, [f"cells_{stride}"], axis=2))
    graph.node.append(
        helper.make_node("Concat", [f"cells_{stride}" for stride in STRIDES], ["cells"], axis=1)
    )
    del graph.value_info[:]
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("cells", TensorProto.FLOAT, ["batch", "cells", 15]))


DETECTOR = ModelSpec(
    "face_detector",
    "face_detection_yunet_2023mar.onnx",
    "opencv/face_detection_yunet",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    pixels="bgr",
    adapt=_any_size_best_cells,
)
EMBEDDER = ModelSpec(
    "face_embedder",
    "face_recognition_sface_2021dec.onnx",
    "opencv/face_recognition_sface",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    alternatives=("edgeface_xs.onnx",),
    pixels="rgb",
)
LIVENESS = ModelSpec(
    "face_liveness",
    "minifasnet_v2.onnx",
    "garciafido/minifasnet-v2-anti-spoofing-onnx",
    "d7b3cd9ba8a7ceb13baa8c4720902e27ca3112eff52f926c08804af6b6eecc7b",
    pixels="bgr",
)
EDGEFACE_XS_SHA256 = "0d01f2fecdef8db429835548ee78b6bffb51568375d1fa3a9eb68512e668aa64"
