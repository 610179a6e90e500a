"""Graphs whose declared shapes differ from those that ONNX Runtime finds. Each takes rows of six floats."""

import onnx

from biomux.inference.triton_export import export_model
from biomux.sdk import ModelSpec

GRAPHS = {
    # As in mixer-vae.
    "inferred": "(float[N,6] x) => (float[N,width] y) { y = Relu(x) }",
    # As in effi-fusion: the sizes appear only once constants are folded.
    "folded": """(float[N,6] x) => (float[N,height,width] y) <int64[3] negated = {0, -2, -3}> {
        sizes = Neg(negated)
        y = Reshape(x, sizes) }""",
    "variable": "(float[N,length] x) => (float[N,6] y, float[N,length] z) { y = Relu(x) z = Neg(x) }",
    "fixed_batch": "(float[1,6] x) => (float[N,6] y) { y = Relu(x) }",
    "one_number": "(float[N,6] x) => (float[N] y) { y = ReduceMax <axes = [1], keepdims = 0> (x) }",
}


def export(folder, name, graph=None):
    """Into `folder`/repository."""
    text = f'<ir_version: 8, opset_import: ["" : 17]> tiny {graph or GRAPHS[name]}'
    onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    spec = ModelSpec(name, f"{name}.onnx")
    export_model(spec, folder, folder / "repository", gpu=False, instances=1)
    return spec
