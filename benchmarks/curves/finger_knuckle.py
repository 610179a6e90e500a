"""The shipped finger knuckle calibration."""

from typing import Any

from benchmarks.curves.fit import Fit, refit_curves

FIT = Fit("finger_knuckle-1", same_position=True)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("finger_knuckle", FIT, write)
