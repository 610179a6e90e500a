"""NIST BSSR1: two face matchers and two fingers of the same 517 people."""

from typing import Any

import numpy as np

from benchmarks import samples
from biomux.evaluation.scoring import as_trials
from biomux.evidence.fitting import fit_curve
from biomux.evidence.rates import fnmr_at_fmr
from biomux.sdk import Array, TraitScores

REPEATS = 10
FMR = 1e-4


def measure() -> dict[str, Any]:
    """Two-fold cross-validation by person, repeated. Both folds of a repeat share one threshold."""
    with np.load(samples.DATA / "scores" / "bssr1.npz") as stored:
        matrices = {
            name: np.where(stored[name] == -1, np.nan, stored[name])
            for name in stored
            if stored[name].ndim == 2
        }
    rates: dict[str, list[float]] = {}
    for repeat in range(REPEATS):
        one, other = np.array_split(np.random.default_rng(repeat).permutation(517), 2)
        folds = [_scores(matrices, one, other), _scores(matrices, other, one)]
        genuine = np.concatenate([np.eye(len(people), dtype=bool).ravel() for people in (other, one)])
        for method in folds[0]:
            scores = as_trials(np.concatenate([fold[method] for fold in folds]))
            rates.setdefault(method, []).append(fnmr_at_fmr(scores[genuine], scores[~genuine], FMR))
    fused = rates.pop("fused")
    return {
        "bssr1_fnmr": float(np.mean(fused)),
        "bssr1": {
            "fnmr_range": [min(fused), max(fused)],
            **{name: float(np.mean(each)) for name, each in rates.items()},
        },
    }


def _scores(matrices: dict[str, Array], fitting: Array, testing: Array) -> dict[str, Array]:
    traits, deviations = [], []
    for name, matrix in matrices.items():
        known, unseen = matrix[np.ix_(fitting, fitting)], matrix[np.ix_(testing, testing)].ravel()
        genuine, impostor = (
            v[~np.isnan(v)] for v in (known.diagonal(), known[~np.eye(len(known), dtype=bool)])
        )
        curve = fit_curve(name, impostor, genuine, np.full(len(genuine), 0.625))  # BSSR1 has no qualities
        traits.append(TraitScores(name, curve, curve.score(unseen), np.full(len(unseen), 0.625)))
        deviations.append((unseen - impostor.mean()) / impostor.std())
    return {
        "fused": samples.system().fuser.fuse(traits),
        "z_score_sum": np.nansum(deviations, axis=0),
        **{trait.trait: trait.scores for trait in traits},
    }
