"""The shipped iris calibration."""

from typing import Any

from benchmarks.curves.fit import Fit, refit_curves

FIT = Fit("iris-1", tail_caution=1.25)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("iris", FIT, write)
