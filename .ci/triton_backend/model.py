"""Stands in for Triton's ONNX Runtime back end, which only NVIDIA's container has.

It runs on Triton's Python back end, so an exported model repository is served unchanged.
"""

import json
import os
from pathlib import Path

import numpy as np
import triton_python_backend_utils as triton

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from config_check import check_config


class TritonPythonModel:
    def initialize(self, arguments):
        config = json.loads(arguments["model_config"])
        self.inputs = [tensor["name"] for tensor in config["input"]]
        self.outputs = [tensor["name"] for tensor in config["output"]]
        path = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        check_config(config, self.session)
        if arguments["model_instance_kind"] == "GPU":
            from torch_session import TorchSession

            self.session = TorchSession(path)

    def execute(self, requests):
        """Triton's batcher hands over requests of one shape, and they run as one batch."""
        parts = {
            name: [triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests]
            for name in self.inputs
        }
        results = self.session.run(
            self.outputs, {name: np.concatenate(arrays) for name, arrays in parts.items()}
        )
        ends = np.cumsum([len(array) for array in parts[self.inputs[0]]])[:-1]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, self.outputs, arrays)))
            for arrays in zip(*(np.split(result, ends) for result in results), strict=True)
        ]
