"""NUAA's live faces and printed photographs, one picture a call."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import samples
from biomux.engine.capture.detection import Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.requests import Capture


def _passes(file: Path) -> bool:
    detections = Detector(samples.pipeline()).detect(Capture("face", file.read_bytes()))
    (observation,) = observe(samples.pipeline(), detections.most_prominent(), check_liveness=True)
    return (observation.liveness_odds or 0) > 0


def measure() -> dict[str, Any]:
    """An unusable picture is a refusal."""
    passed = {}
    for kind in ("live", "print"):
        files = sorted((samples.DATA / "spoof" / "nuaa" / kind).iterdir())
        passed[kind] = np.array([_passes(file) for file in files])
    return {
        "nuaa": {
            "prints": len(passed["print"]),
            "prints_accepted": float(passed["print"].mean()),
            "live_faces": len(passed["live"]),
            "live_refused": float(1 - passed["live"].mean()),
        }
    }
