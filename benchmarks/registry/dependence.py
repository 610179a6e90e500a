"""How much a stranger's scores at different positions go together, and whether their sum keeps the stated rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Condition
from benchmarks.conditions.pairs import pair_scores
from benchmarks.registry.hands import rates
from biomux.evidence.positions import joint_scores
from biomux.sdk import Array

SETS = {
    "fingerprint": "minex",
    "iris": "casia-interval",
    "finger_vein": "sdumla",
    "finger_knuckle": "polyu-roi",
}
TAKES = 2


def measure() -> dict[str, Any]:
    return {trait: _of_set(trait, name) for trait, name in SETS.items()}


def _of_set(trait: str, name: str) -> dict[str, Any]:
    condition = Condition(name, samples.items(trait, name), same_position=True).with_at_most(10_000, TAKES)
    acquired = condition.acquired()
    scores = pair_scores(acquired, acquired, condition.masks()[1])
    by_position = _by_position([item.subject for item in condition.items], np.fmax(scores, scores.T))
    whole = by_position[:, ~np.isnan(by_position).any(axis=0)]
    count = len(whole)
    return {
        "positions": count,
        "trials": whole.shape[1],
        "correlation": float((np.corrcoef(whole).sum() - count) / (count * (count - 1))),
        **rates(joint_scores(whole)),
    }


def _by_position(subjects: Sequence[str], scores: Array) -> Array:
    """Positions x trials, where a trial is one take each of two different people."""
    people, positions = (sorted({each.partition("-")[part] for each in subjects}) for part in (0, 2))
    rows = np.full((len(positions), len(people), TAKES), -1)
    for at, subject in enumerate(subjects):
        person, _, position = subject.partition("-")
        rows[positions.index(position), people.index(person), at - subjects.index(subject)] = at
    padded, owners = np.pad(scores, (0, 1), constant_values=np.nan), np.repeat(np.arange(len(people)), TAKES)
    trials: Array = np.array(
        [padded[np.ix_(each.ravel(), each.ravel())][owners[:, None] < owners] for each in rows]
    )
    return trials
