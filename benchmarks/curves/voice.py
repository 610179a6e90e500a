"""The shipped voice calibration."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import degrading
from benchmarks.curves.fit import Fit, Variant, refit_curves
from biomux.media.audio import decode_audio
from biomux.sdk import Audio


def _heard(change: Callable[[Audio, np.random.Generator], Audio]) -> Variant:
    return lambda file, random: change(decode_audio(file), random)


FIT = Fit(
    "voice-campplus-1", tuple(map(_heard, (degrading.telephone, degrading.noisy, degrading.shortened))), 1.0
)


def refit(write: bool) -> dict[str, Any]:
    return refit_curves("voice", FIT, write)
