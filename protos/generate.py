"""Writes the Python stubs. Usage: python protos/generate.py [FOLDER]"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROTOS = Path(__file__).resolve().parent
OUTPUTS = ("python_out=", "grpc_python_out=", "mypy_out=quiet:", "mypy_grpc_out=quiet:")


def generate(target: Path) -> None:
    sources = sorted(str(path.relative_to(PROTOS)) for path in PROTOS.glob("biomux/v1/*.proto"))
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [f"--{kind}{scratch}" for kind in OUTPUTS]
        subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *sources],
            cwd=PROTOS,
            env={**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )
        target.mkdir(exist_ok=True)
        (target / "__init__.py").write_text('"""Generated from protos/ by `make stubs`."""\n')
        for path in Path(scratch, "biomux/v1").iterdir():
            text = path.read_text()
            if "_grpc" in path.name and "Stub" not in text:
                continue
            # The stubs ship with the client, which must not import the server's package.
            text = text.replace("from biomux.v1 import", "from biomux_client.v1 import")
            (target / path.name).write_text(
                text.replace("'biomux.v1.", "'biomux_client.v1.", 1 if path.name.endswith("_pb2.py") else 0)
            )


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else PROTOS.parent / "clients/biomux_client/v1")
