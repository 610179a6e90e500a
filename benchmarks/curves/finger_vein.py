"""The shipped finger vein calibration."""

from typing import Any

from benchmarks.curves.fit import Fit, refit_curves

FIT = Fit("finger_vein-3", tail_caution=1.25, same_position=True)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("finger_vein", FIT, write)
