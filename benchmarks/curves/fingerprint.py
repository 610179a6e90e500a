"""The shipped fingerprint calibration."""

from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.curves.fit import Fit, refit_curves
from biomux.engine.requests import Capture
from biomux.evaluation.scoring import acquire


def _as_record(file: bytes, _: np.random.Generator) -> bytes:
    take = acquire(samples.pipeline(), [Capture("fingerprint", file)]).take
    extractor = samples.components().extractor("fingerprint")
    return extractor.write_record(take[0].templates[0], extractor.record_formats[0]) if take else b""


FIT = Fit("fingerprint-1", (_as_record,), 1.5, 2.0)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("fingerprint", FIT, write)
