"""Runs the face networks on a GPU through PyTorch, for a machine that has no CUDA build of ONNX Runtime.

Each input shape is folded to constants once and recorded as a CUDA graph, all in full float32.
"""

import tempfile

import numpy as np
import onnx
import onnxruntime
import torch
from torch.nn import functional

BATCHES = (1, 2, 4, 8, 16, 32, 64)
torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False


def _slice(x, starts, ends, axes, steps=None):
    index = [slice(None)] * x.ndim
    for start, end, axis, step in zip(starts, ends, axes, steps or [1] * len(axes), strict=True):
        index[axis] = slice(start, end, step)
    return x[tuple(index)]


OPERATORS = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "Erf": torch.erf,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "MatMul": torch.matmul,
    "Cast": lambda x, **_: x.float(),
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda *xs, axis: torch.cat(xs, axis),
    "Conv": lambda x, w, b=None, strides=1, pads=(0, 0), dilations=1, group=1, **_: functional.conv2d(
        x.contiguous(), w, b, strides, pads[:2], dilations, group
    ),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gather": lambda x, at, axis=0: (
        torch.stack([x.select(axis, i) for i in at], axis) if isinstance(at, list) else x.select(axis, at)
    ),
    "Gemm": lambda x, w, b, transB=0, **_: torch.addmm(b, x, w.T if transB else w),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "LayerNormalization": lambda x, w, b, epsilon, **_: functional.layer_norm(x, w.shape, w, b, epsilon),
    "MaxPool": lambda x, kernel_shape, strides, **_: functional.max_pool2d(x, kernel_shape, strides),
    "ReduceL2": lambda x, axes, keepdims=1: torch.linalg.vector_norm(x, dim=axes, keepdim=bool(keepdims)),
    "Reshape": lambda x, shape, **_: x.reshape([size or x.shape[at] for at, size in enumerate(shape)]),
    "Resize": lambda x, *_, **__: functional.interpolate(x, scale_factor=2),
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Split": lambda x, sizes, axis=0: x.split(sizes, axis),
    "Squeeze": lambda x, axes: x.squeeze(axes),
    "Transpose": lambda x, perm: x.permute(perm),
}


def network(path, shape, device):
    """The graph as a function of one input of this shape."""
    model = onnx.load(path)
    for dim, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dim.dim_value = size
    with tempfile.NamedTemporaryFile() as folded:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.intra_op_num_threads = folded.name, 1
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        graph = onnx.load(folded.name).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    constants = {
        name: a.tolist() if a.dtype == np.int64 else torch.tensor(a, device=device)
        for name, a in arrays.items()
    }

    def run(pixels):
        values = {"": None, graph.input[0].name: pixels, **constants}
        for node in graph.node:
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            result = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
            values.update(zip(node.output, result if isinstance(result, tuple) else [result], strict=True))
        return values[graph.output[0].name]

    return run


class TorchSession:
    def __init__(self, path):
        self.path, self.recorded = path, {}

    def run(self, _outputs, inputs):
        (pixels,) = inputs.values()
        if pixels.shape[1:] not in self.recorded:
            self.recorded[pixels.shape[1:]] = {
                rows: self.record((rows, *pixels.shape[1:])) for rows in BATCHES
            }
        graph, source, result, _ = self.recorded[pixels.shape[1:]][
            min(n for n in BATCHES if n >= len(pixels))
        ]
        source[: len(pixels)].copy_(torch.from_numpy(pixels))
        graph.replay()
        return [result[: len(pixels)].cpu().numpy()]

    def record(self, shape):
        run, source = network(self.path, shape, "cuda"), torch.zeros(shape, dtype=torch.uint8, device="cuda")
        run(source)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            result = run(source)
        return graph, source, result, run  # `run` keeps the weights alive
