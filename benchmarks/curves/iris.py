"""The shipped iris calibration, fitted under the condition in which strangers are most alike."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Condition, half
from benchmarks.conditions.iris import alterations
from benchmarks.curves.fit import Fit, _observed
from benchmarks.curves.iris_ink import fitted_ink_check
from biomux.evaluation.calibrating import Pairs, first_templates, gather
from biomux.sdk import curves_to_json
from biomux_plugins.iris.extractor import FEATURES
from biomux_plugins.iris.ink import WEIGHTS_FILE

FIT = Fit("iris-2", tail_caution=1.0)
_HARDEST = "reflected window"
_BEFORE_INK = FEATURES.itemsize - FEATURES["ink_odds"].itemsize
_FOLDER = samples.ROOT / "plugins" / "biomux_plugins" / "iris"


def refit(write: bool) -> dict[str, Any]:
    curves = FIT.curves(_pairs(fitting=True))
    if write:
        (_FOLDER / WEIGHTS_FILE).write_text(fitted_ink_check())
        (_FOLDER / "curves.json").write_text(curves_to_json(curves))
    return {"plain": _observed(curves[""].score(np.concatenate(_pairs(fitting=False)[""].impostor)))}


def _pairs(fitting: bool) -> dict[str, Pairs]:
    """Without the odds of ink: this window passes for a little ink, and another reflection may not."""
    pipeline = samples.pipeline()
    eyes = Condition(_HARDEST, half("iris", "casia-interval", fitting=fitting), alterations()[_HARDEST])
    templates = [
        each and replace(each, features=each.features[:_BEFORE_INK])
        for each in first_templates(eyes.acquired())
    ]
    return gather(pipeline, pipeline.matcher("iris"), templates, eyes.masks())
