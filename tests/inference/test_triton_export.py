"""Exports against the rules of Triton's native back end, which the test back end applies too."""

import runpy

import onnxruntime
import pytest
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from benchmarks import services
from biomux.errors import NotConfigured
from tests.inference.tiny_models import export
from tests.shared import ROOT, require

check_config = runpy.run_path(ROOT / ".ci/triton_backend/config_check.py")["check_config"]


def exported(folder, name):
    """Its configuration, and a session that optimises nothing and so infers the least."""
    export(folder, name)
    model = folder / "repository" / name
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return (
        text_format.Parse((model / "config.pbtxt").read_text(), model_config_pb2.ModelConfig()),
        onnxruntime.InferenceSession(next(model.glob("*/model.onnx")), options),
    )


def as_triton_gives_it(config):
    def described(tensor):
        kind = model_config_pb2.DataType.Name(tensor.data_type)
        return {"name": tensor.name, "data_type": kind, "dims": list(tensor.dims)}

    tensors = {side: list(map(described, getattr(config, side))) for side in ("input", "output")}
    return {"max_batch_size": config.max_batch_size, **tensors}


@pytest.mark.parametrize(
    ("name", "batch", "dims"),
    [
        ("inferred", 64, [[6]]),
        ("folded", 64, [[2, 3]]),
        ("variable", 64, [[6], [-1]]),
        ("fixed_batch", 0, [[1, 6]]),
        ("one_number", 0, [[-1]]),
    ],
)
def test_output_dims_are_those_of_a_session(tmp_path, name, batch, dims):
    config, session = exported(tmp_path, name)
    assert (config.max_batch_size, [list(tensor.dims) for tensor in config.output]) == (batch, dims)
    assert config.parameters["cudnn_conv_algo_search"].string_value == "1"
    check_config(as_triton_gives_it(config), session)


@pytest.mark.parametrize(
    ("side", "at", "change"),
    [
        ("output", 0, {"dims": [-1]}),
        ("output", 1, {"dims": [6]}),
        ("output", 0, {"dims": [6, 1]}),
        ("output", 0, {"name": "other"}),
        ("input", 0, {"data_type": "TYPE_FP64"}),
    ],
)
def test_the_test_back_end_refuses_what_the_native_one_does(tmp_path, side, at, change):
    config, session = exported(tmp_path, "variable")
    config = as_triton_gives_it(config)
    config["input"][0]["dims"] = [6]
    check_config(config, session)
    config[side][at] |= change
    with pytest.raises(ValueError):
        check_config(config, session)


def test_triton_exits_on_the_dims_that_a_graph_declares(tmp_path):
    require(services.TRITON.exists(), "Triton (run .ci/install-tools)")
    config, _ = exported(tmp_path, "inferred")
    config.output[0].dims[0] = -1
    (tmp_path / "repository/inferred/config.pbtxt").write_text(text_format.MessageToString(config))
    with pytest.raises(RuntimeError, match="did not start"), services.triton_server(tmp_path / "repository"):
        pass
    assert "y has shape [-1, 6]" in (tmp_path / "repository.log").read_text()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("(float[N,6] x) => (float[N,6] y) { y = Unheard(x) }", "can't load odd"),
        ("(float[N,M] x) => (float[] y) { y = Squeeze(x) }", "needs the shape of y"),
    ],
)
def test_a_model_that_would_stop_triton_is_not_exported(tmp_path, graph, message):
    with pytest.raises(NotConfigured, match=message):
        export(tmp_path, "odd", graph)
    assert not (tmp_path / "repository").exists()
