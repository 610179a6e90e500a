"""NIST BSSR1: the face and two fingers of 517 people, fused by the server's own code.

The set's two face matchers see one picture, so they are two spaces of one trait, whose better score counts.
For comparison, the second is also left out, or passed off as a trait of its own, which breaks the stated rate.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from benchmarks import samples
from biomux.engine.matching.comparison import compare_with
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.evaluation.scoring import as_trials
from biomux.evidence.fitting import fit_curve
from biomux.evidence.rates import fnmr_at_fmr
from biomux.evidence.thresholds import threshold
from biomux.sdk import Array, Matcher, Slot, Template
from biomux.storage.values import Subject

REPEATS = 10
FMR = 1e-4
QUALITY = 0.625
"""BSSR1 has none."""
FAILURE = -1
SLOTS = {
    "face_c": Slot("face"),
    "face_g": Slot("face"),
    "finger_left": Slot("fingerprint", "left-index"),
    "finger_right": Slot("fingerprint", "right-index"),
}


class PublishedScores(Matcher):
    """Looks similarities up. A template's key is its person's row."""

    def __init__(self, name: str, matrix: Array, fitting: Array) -> None:
        self.trait, self.space, self.matrix = SLOTS[name].trait, name, matrix
        known = matrix[np.ix_(fitting, fitting)]
        genuine, self.impostor = (
            v[v != FAILURE] for v in (known.diagonal(), known[~np.eye(len(known), dtype=bool)])
        )
        self.curves = {"": fit_curve(name, self.impostor, genuine, np.full(len(genuine), QUALITY))}

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        similarities: Array = self.matrix[probe.key[0], [each.key[0] for each in references]]
        return similarities


def measure() -> dict[str, Any]:
    """Two-fold cross-validation by person, repeated. Both folds of a repeat share one threshold."""
    with np.load(samples.DATA / "scores" / "bssr1.npz") as stored:
        matrices = {name: stored[name] for name in SLOTS}
    rates: dict[str, list[float]] = {}
    for repeat in range(REPEATS):
        one, other = np.array_split(np.random.default_rng(repeat).permutation(517), 2)
        folds = [_scores(matrices, one, other), _scores(matrices, other, one)]
        genuine = np.concatenate([np.eye(len(people), dtype=bool).ravel() for people in (other, one)])
        for method in folds[0]:
            scores = as_trials(np.concatenate([fold[method].ravel() for fold in folds]))
            rates.setdefault(method, []).append(fnmr_at_fmr(scores[genuine], scores[~genuine], FMR))
            if method.startswith("fused"):
                over_stated = np.mean(scores[~genuine] >= threshold(FMR)) / FMR
                rates.setdefault(f"{method}_observed_over_stated", []).append(float(over_stated))
    fused = rates.pop("fused")
    return {
        "bssr1_fnmr": float(np.mean(fused)),
        "bssr1": {
            "fnmr_range": [min(fused), max(fused)],
            **{name: float(np.mean(each)) for name, each in rates.items()},
        },
    }


def _scores(matrices: dict[str, Array], fitting: Array, testing: Array) -> dict[str, Array]:
    matchers = [PublishedScores(name, matrix, fitting) for name, matrix in matrices.items()]
    alone, deviations = {}, []
    for matcher in matchers:
        unseen = matcher.matrix[np.ix_(testing, testing)]
        unseen = np.where(unseen == FAILURE, np.nan, unseen)
        alone[matcher.space] = matcher.curves[""].score(unseen)
        deviations.append((unseen - matcher.impostor.mean()) / matcher.impostor.std())

    face_c, face_g, *fingers = matchers
    own_trait = copy(face_g)
    own_trait.trait = "second_face"
    return {
        "fused": _fused(matchers, testing),
        "fused_with_one_face_matcher": _fused([face_c, *fingers], testing),
        "fused_as_separate_traits": _fused([face_c, own_trait, *fingers], testing),
        "z_score_sum": np.nansum(deviations, axis=0),
        **alone,
    }


def _fused(matchers: Sequence[PublishedScores], people: Array) -> Array:
    takes = [
        [
            TemplateSet(each, SLOTS[each.space].position, [Template(np.array([row]), QUALITY)])
            for each in matchers
        ]
        for row in people
    ]
    subjects = [Subject("", tuple(entry for each in take for entry in each.entries())) for take in takes]
    return np.array([compare_with(samples.pipeline(), take, subjects).fused for take in takes])
