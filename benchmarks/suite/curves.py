"""Fits each trait's calibration on half of the people, and checks its stated rate on the others.

Parts are traits. With the part "write", the fit replaces the plugin's shipped one.
"""

from importlib import import_module
from typing import Any

from benchmarks import samples


def run(*parts: str) -> dict[str, Any]:
    traits = [part for part in parts if part != "write"] or samples.SETS
    return {trait: import_module(f"benchmarks.curves.{trait}").refit("write" in parts) for trait in traits}
