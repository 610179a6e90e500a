"""Refuses the model configurations that Triton's native ONNX Runtime back end refuses.

The rules are those of its ValidateInputs, ValidateOutputs and CompareDimsSupported.
"""

_TYPES = {"float16": "FP16", "float": "FP32", "double": "FP64"}


def check_config(config, session):
    if len(config["input"]) != len(session.get_inputs()):
        raise ValueError(f"the model has {len(session.get_inputs())} inputs, not {len(config['input'])}")
    batch = [-1] if config["max_batch_size"] else []
    for tensor in config["input"]:
        _check_tensor(tensor, session.get_inputs(), batch, exact=False)
    for tensor in config["output"]:
        _check_tensor(tensor, session.get_outputs(), batch, exact=True)


def _check_tensor(configured, tensors, batch, exact):
    """An input may narrow a variable size to a fixed one. An output may not."""
    name = configured["name"]
    found = next((tensor for tensor in tensors if tensor.name == name), None)
    if found is None:
        raise ValueError(f"the model has no tensor {name}")
    element = found.type.removeprefix("tensor(").removesuffix(")")
    if configured["data_type"] != f"TYPE_{_TYPES.get(element, element.upper())}":
        raise ValueError(f"{name} is a {found.type}, not {configured['data_type']}")
    shape = [size if isinstance(size, int) else -1 for size in found.shape]
    dims = batch + configured["dims"]
    if len(shape) != len(dims) or any(
        size != dim and (exact or size != -1) for size, dim in zip(shape, dims, strict=True)
    ):
        raise ValueError(f"{name} has shape {shape}, but the configuration specifies {dims}")
