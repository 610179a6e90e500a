"""Writes the Python stubs, and the comments that they lack. Usage: python protos/generate.py [FOLDER]"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet

PROTOS = Path(__file__).resolve().parent
OUTPUTS = ("python_out=", "grpc_python_out=", "mypy_out=quiet:", "mypy_grpc_out=quiet:")


def generate(target: Path) -> None:
    sources = sorted(str(path.relative_to(PROTOS)) for path in PROTOS.glob("biomux/v1/*.proto"))
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [f"--{kind}{scratch}" for kind in OUTPUTS]
        outputs += ["--include_source_info", f"--descriptor_set_out={scratch}/all"]
        subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *sources],
            cwd=PROTOS,
            env={**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )
        target.mkdir(exist_ok=True)
        (target / "__init__.py").write_text('"""Generated from protos/ by `make stubs`."""\n')
        files = FileDescriptorSet.FromString(Path(scratch, "all").read_bytes()).file
        comments = dict(each for file in files for each in _comments(file))
        (target / "comments.json").write_text(json.dumps(comments, indent=0, sort_keys=True) + "\n")
        for path in Path(scratch, "biomux/v1").iterdir():
            text = path.read_text()
            if "_grpc" in path.name and "Stub" not in text:
                continue
            # The stubs ship with the client, which must not import the server's package.
            text = text.replace("from biomux.v1 import", "from biomux_client.v1 import")
            (target / path.name).write_text(
                text.replace("'biomux.v1.", "'biomux_client.v1.", 1 if path.name.endswith("_pb2.py") else 0)
            )


def _comments(file: Any) -> Iterator[tuple[str, str]]:
    """By name within the package, such as "Decision.outcome". A path is pairs of a field's number and an index."""
    for location in file.source_code_info.location:
        if location.leading_comments and not len(location.path) % 2:
            part, names = file, []
            for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                part = getattr(part, part.DESCRIPTOR.fields_by_number[number].name)[index]
                names.append(part.name)
            yield ".".join(names), " ".join(location.leading_comments.split())


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else PROTOS.parent / "clients/biomux_client/v1")
