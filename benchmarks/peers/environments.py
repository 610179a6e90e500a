"""Gives each peer a virtual environment of its own, so that none becomes a dependency."""

import subprocess
import venv
from pathlib import Path

ENVIRONMENTS = Path(__file__).resolve().parents[2] / ".tools" / "peers"


def peer_python(name: str, *requirements: str) -> Path:
    """The Python of an environment that holds the requirements, made on first use."""
    folder = ENVIRONMENTS / name
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    wanted = "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python
