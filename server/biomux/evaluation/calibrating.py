"""Fits a matcher's curves to labelled takes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from biomux.engine.plugins.pipeline import Pipeline
from biomux.errors import InvalidRequest
from biomux.evaluation.datasets import items_of, trial_masks
from biomux.evaluation.scoring import Acquired, acquire_all, in_parallel
from biomux.evidence.fitting import MIN_IMPOSTORS, fit_curve
from biomux.evidence.scoring import pair_condition
from biomux.media.folders import Folder
from biomux.sdk import Array, Curve, GenuineScores, Matcher, Slot, Template

TAIL_CAUTION = 1.25
"""A user's set is usually small, and a tail drawn from few people is too light."""
_SHIFT_AT_SCORE = 3.0


@dataclass
class Pairs:
    """Raw similarities of one condition, in pieces."""

    impostor: list[Array] = field(default_factory=list)
    genuine: list[Array] = field(default_factory=list)
    genuine_quality: list[Array] = field(default_factory=list)


def calibrated_curves(
    pipeline: Pipeline, folders: Mapping[Slot, Folder], dpi: float | None
) -> dict[str, dict[str, Curve]]:
    """By space, all the curves that the gallery is to use."""
    gathered: dict[Matcher, dict[str, Pairs]] = {}
    for group in (
        [folders] if pipeline.feature_fuser else [{slot: folder} for slot, folder in folders.items()]
    ):
        items, matcher = items_of(group), pipeline.matcher(next(iter(group)).trait)
        templates = first_templates(acquire_all(pipeline, items, dpi))
        gathered[matcher] = gather(pipeline, matcher, templates, trial_masks(items), gathered.get(matcher))
    return {
        matcher.space: _completed(
            fit_curves(f"{matcher.trait}-{pipeline.gallery.name}-{date.today()}", pairs, TAIL_CAUTION),
            pipeline.curves(matcher),
        )
        for matcher, pairs in gathered.items()
    }


def first_templates(acquired: Sequence[Acquired]) -> list[Template | None]:
    return [each.take[0].templates[0] if each.take else None for each in acquired]


def gather(
    pipeline: Pipeline,
    matcher: Matcher,
    templates: Sequence[Template | None],
    masks: tuple[Array, Array],
    into: dict[str, Pairs] | None = None,
) -> dict[str, Pairs]:
    """By condition. `masks` are those of `trial_masks`; None stands for an unusable capture."""
    usable = {at: template for at, template in enumerate(templates) if template}
    places, kept = np.array(list(usable)), list(usable.values())
    conditions, qualities = np.array([t.condition for t in kept]), np.array([t.quality for t in kept])
    gathered = defaultdict(Pairs, into or {})
    rows = in_parallel(
        "comparing", lambda at: pipeline.similarities(matcher, kept[at], kept[:at]), range(1, len(kept))
    )
    for at, row in enumerate(rows, start=1):
        is_genuine, is_impostor = (mask[places[:at], places[at]] for mask in masks)
        for condition in set(conditions[:at].tolist()):
            pairs, chosen = (
                gathered[pair_condition(condition, kept[at].condition)],
                conditions[:at] == condition,
            )
            pairs.impostor.append(row[chosen & is_impostor])
            pairs.genuine.append(row[chosen & is_genuine])
            pairs.genuine_quality.append(np.minimum(qualities[:at][chosen & is_genuine], kept[at].quality))
    return gathered


def fit_curves(name: str, gathered: Mapping[str, Pairs], tail_caution: float = 1.0) -> dict[str, Curve]:
    """For each condition that has enough pairs. The commonest is always tried, so that too few is an error."""
    if not gathered:
        raise InvalidRequest("TOO_FEW_PAIRS", "Fewer than two of the captures are usable.")
    counts = {condition: sum(map(len, pairs.impostor)) for condition, pairs in gathered.items()}
    return {
        condition: fit_curve(
            f"{name}:{condition}" if condition else name,
            np.concatenate(pairs.impostor),
            np.concatenate(pairs.genuine),
            np.concatenate(pairs.genuine_quality),
            tail_caution=tail_caution,
        )
        for condition, pairs in sorted(gathered.items())
        if counts[condition] >= min(MIN_IMPOSTORS, max(counts.values()))
    }


def _completed(fitted: Mapping[str, Curve], earlier: Mapping[str, Curve]) -> dict[str, Curve]:
    """Adds the conditions that were not fitted, made stricter by as much as any fitted one became."""

    def needed(curve: Curve) -> float:
        return float(np.interp(_SHIFT_AT_SCORE, curve.scores, curve.similarities))

    shift = max(
        [0.0, *(needed(curve) - needed(earlier[name]) for name, curve in fitted.items() if name in earlier)]
    )
    moved = {
        name: replace(c, similarities=tuple(s + shift for s in c.similarities)) for name, c in earlier.items()
    }
    # Strangers alone say nothing of how true pairs score.
    weighted = {
        name: replace(curve, genuine=earlier[name].genuine)
        for name, curve in fitted.items()
        if name in earlier and curve.genuine == GenuineScores()
    }
    return moved | dict(fitted) | weighted
