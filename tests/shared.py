"""Real captures and test models, which live beside the checkout and are never committed."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
MODELS = SHARED / "models"


def require(present, what):
    """Skips where a real component is absent, except in CI, which must have them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def captures(relative):
    """A file or folder of the sample captures."""
    require((DATA / relative).exists(), f"the sample captures in ../shared/data/{relative}")
    return DATA / relative
