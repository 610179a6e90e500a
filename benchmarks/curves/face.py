"""The shipped face calibration."""

from typing import Any

from benchmarks.curves.fit import Fit, refit_curves

FIT = Fit("face-edgeface-xs-1", tail_caution=1.0)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("face", FIT, write)
