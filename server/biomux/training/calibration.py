"""Scores a fitted recipe on the people who were kept back, and fits its curve there."""

from dataclasses import dataclass, replace
from math import ceil, log10

import numpy as np

from biomux.evaluation.calibrating import TAIL_CAUTION
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evidence.fitting import MIN_IMPOSTORS, fit_curve
from biomux.sdk import Array, Curve, unit
from biomux.sdk.recipes import slot_of
from biomux.training.fitting import Fitted, by_subject, files_of, require_usable, takes_of
from biomux.training.people import Folders, paired

_FEWEST_TAKES = 96
"""Few people's captures are combined in more ways, until there are pairs enough for a curve."""
_TAKES_A_PERSON = 6
_PAIRS_AT_THE_LIMIT = 10
_PROVISIONAL_CAUTION = 1.5


@dataclass(frozen=True)
class HeldOutScores:
    genuine: Array
    impostor: Array
    distinct_impostors: int
    """Pairs of captures of different subjects, in the trait that has the fewest."""


def kept_back_trials(fitted: Fitted, folders: Folders, seed: int) -> HeldOutScores:
    described = {
        name: by_subject(require_usable(name, fitted.describe(name, files_of(folders[name])), fitted.runner))
        for name in fitted.recipe.traits
    }
    people = paired({name: folders[name] for name in described}, described, seed)
    drawn = takes_of(people, described, seed, max(ceil(_FEWEST_TAKES / max(len(people), 1)), _TAKES_A_PERSON))
    fused = fitted.fuse([take for _, take in drawn])
    require_usable(
        "fusion", [replace(row, subject=str(drawn[int(row.subject)][0])) for row in fused], fitted.runner
    )
    owners, takes = zip(*(drawn[int(row.subject)] for row in fused), strict=True)
    items = [
        Item(str(owner), "", {slot_of(name): row.file for name, row in take.items()})
        for owner, take in zip(owners, takes, strict=True)
    ]
    genuine, impostor = trial_masks(items)
    distinct = []
    for name, subjects in described.items():
        files, names = (
            np.array([str(getattr(t[name], field)) for t in takes]) for field in ("file", "subject")
        )
        genuine &= files[:, None] != files
        impostor &= names[:, None] != names
        counts = np.array(list(map(len, subjects.values())))
        distinct.append(int(counts.sum() ** 2 - counts @ counts) // 2)
    keys = np.array([unit(row.value) for row in fused])
    similarities = keys @ keys.T
    return HeldOutScores(similarities[genuine], similarities[impostor], min(distinct))


def curve_of(name: str, trials: HeldOutScores) -> Curve:
    """Past the reach of the distinct pairs, a score is extrapolated; if they are few, it rises more slowly."""
    curve = fit_curve(
        name, trials.impostor, trials.genuine, np.ones(len(trials.genuine)), tail_caution=TAIL_CAUTION
    )
    reach = round(min(curve.measured_to, max(log10(trials.distinct_impostors / _PAIRS_AT_THE_LIMIT), 0)), 3)
    provisional = trials.distinct_impostors < MIN_IMPOSTORS
    caution = _PROVISIONAL_CAUTION if provisional else 1
    return replace(
        curve,
        scores=tuple(round(min(s, reach + (s - reach) / caution), 4) for s in curve.scores),
        measured_to=reach,
        provisional=provisional,
    )
