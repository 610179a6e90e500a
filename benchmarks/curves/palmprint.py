"""The shipped palmprint calibration."""

from typing import Any

from benchmarks.curves.fit import Fit, refit_curves

FIT = Fit("palmprint-1", discount=0.9, same_position=True)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("palmprint", FIT, write)
