"""ONNX Runtime sessions, and the shapes that they find, which can be more exact than a graph declares."""

import onnx
import onnxruntime

from biomux.sdk import NotConfigured

VARIABLE = -1


def open_session(name: str, model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers bring the parallelism
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no type
        raise NotConfigured("MODEL_DAMAGED", f"ONNX Runtime can't load {name}: {error}") from error


def tensor_shapes(session: onnxruntime.InferenceSession) -> dict[str, list[int]]:
    """Of its inputs and outputs, by name."""
    return {
        tensor.name: [size if isinstance(size, int) and size > 0 else VARIABLE for size in tensor.shape]
        for tensor in (*session.get_inputs(), *session.get_outputs())
    }


def takes_batches(shapes: dict[str, list[int]]) -> bool:
    return all(shape[:1] == [VARIABLE] for shape in shapes.values())
