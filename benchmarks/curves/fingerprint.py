"""The shipped fingerprint calibration: live scans and inked cards, whole, small and noisy."""

from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Condition, half, unaltered
from benchmarks.conditions.fingerprint import CARDS, alterations
from benchmarks.conditions.fingerprint_alterations import as_record
from benchmarks.curves.fit import Fit, _observed
from biomux.evaluation.calibrating import Pairs, first_templates, gather
from biomux.sdk import curves_to_json

FIT = Fit("fingerprint-2", tail_caution=1.5, altered_caution=1.5)
_POOR_CARDS = ("10 mm sensor", "noise of 50 levels")


def refit(write: bool) -> dict[str, Any]:
    curves, held_out = FIT.curves(_pairs(fitting=True)), _pairs(fitting=False)
    if write:
        path = samples.ROOT / "plugins" / "biomux_plugins" / "fingerprint" / "curves.json"
        path.write_text(curves_to_json(curves))
    return {
        condition or "plain": _observed(curve.score(np.concatenate(held_out[condition].impostor)))
        for condition, curve in curves.items()
    }


def _pairs(fitting: bool) -> dict[str, Pairs]:
    pipeline = samples.pipeline()
    sources = [(name, (unaltered, as_record(unaltered))) for name in (*samples.SETS["fingerprint"], CARDS)]
    gathered: dict[str, Pairs] = {}
    for name, versions in (*sources, *((CARDS, (alterations()[poor],)) for poor in _POOR_CARDS)):
        captures = Condition(name, half("fingerprint", name, fitting=fitting))
        templates = [each for alter in versions for each in first_templates(captures.acquired(alter))]
        genuine, impostor = (
            np.triu(np.tile(mask | mask.T, (len(versions),) * 2)) for mask in captures.masks()
        )
        gathered = gather(pipeline, pipeline.matcher("fingerprint"), templates, (genuine, impostor), gathered)
    return gathered
