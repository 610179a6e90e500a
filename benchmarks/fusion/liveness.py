"""NUAA's live faces and printed photographs, one picture a call."""

from typing import Any

import numpy as np

from benchmarks import samples
from biomux.engine.observer import Observer
from biomux.engine.requests import Capture


def measure() -> dict[str, Any]:
    """An unusable picture is a refusal."""
    observer, passed = Observer(samples.system(), lambda people: people[:1], liveness=True), {}
    for kind in ("live", "print"):
        files = sorted((samples.DATA / "spoof" / "nuaa" / kind).iterdir())
        passed[kind] = np.array(
            [(observer.observe(Capture("face", f.read_bytes()))[0].live_odds or 0) > 0 for f in files]
        )
    return {
        "nuaa": {
            "prints": len(passed["print"]),
            "prints_accepted": float(passed["print"].mean()),
            "live_faces": len(passed["live"]),
            "live_refused": float(1 - passed["live"].mean()),
        }
    }
