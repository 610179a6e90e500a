"""Tells the speakers of one recording apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from biomux.engine.plugins.isolation import checked, guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.evidence.scoring import calibrated
from biomux.sdk import Extractor, Template

SAME_SPEAKER_SCORE = 1.0
"""A turn may last only a second, so it can't be held to as much as a whole capture."""
MAX_SPEAKERS = 8
_LEAST_WEIGHT = 0.05


def speaker_of(
    pipeline: Pipeline, extractor: Extractor[Any], window: Template, speakers: Sequence[Sequence[Template]]
) -> int | None:
    """Whose windows this one belongs with, or None for a new speaker.

    By the extractor's own curves if it has any, so that calibrating a gallery doesn't change who is pooled.
    """
    if not speakers:
        return None
    if not (curves := extractor.curves or pipeline.curves(extractor)):  # nothing can tell
        return 0
    scores = []
    for windows in speakers:
        known = merged(extractor, windows)
        similarities = pipeline.similarities(extractor, window, known)
        conditions = [template.condition for template in known]
        scores.append(calibrated(curves, window.condition, conditions, similarities).mean())
    return int(np.argmax(scores)) if max(scores) >= SAME_SPEAKER_SCORE else None


def merged(extractor: Extractor[Any], windows: Sequence[Template]) -> list[Template]:
    """One speaker's windows as one template, if the extractor can merge them."""
    if len(windows) == 1:
        return list(windows)
    weights = np.maximum([window.quality for window in windows], _LEAST_WEIGHT)
    with guarded(extractor.trait):
        template = extractor.merge(windows, weights / weights.sum())
        return [checked(template)] if template else list(windows)


def amount_heard(windows: Sequence[Template]) -> float:
    return sum(window.quality for window in windows)
