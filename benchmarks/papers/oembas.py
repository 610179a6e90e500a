"""Paper 2, with its comparisons of classifiers, traits and optimisers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.papers.common.convergence import convergence
from benchmarks.papers.common.faces import LANDMARKS, classifier_scores, talkers, with_fusion, with_only
from benchmarks.papers.common.fitting import Document, document, fit
from benchmarks.papers.common.people import People, Split
from benchmarks.papers.common.protocols import (
    Figures,
    closed_default,
    closed_figures,
    summary,
    unseen_protocol,
)
from benchmarks.papers.common.talking import served_figures
from biomux.evaluation.scoring import as_trials

FOLDS, UNSEEN_SPLITS = 4, 3
NETWORKS = ("lstm", "bigru", "bilstm", "dcnn")


def rows() -> dict[str, Any]:
    recipe, people = document("oembas"), talkers()
    folds = [_fold(people, fold) for fold in range(FOLDS)]
    untuned = with_fusion(recipe, "ensemble")
    variants = {
        "recipe": recipe,
        "untuned": untuned,
        **{name: with_fusion(recipe, {"part": "ensemble", "members": [name]}) for name in NETWORKS},
        **{name: with_fusion(recipe, name) for name in ("random-forest", "svm", "gmm")},
        **{f"{trait}_alone_untuned": with_only(untuned, trait) for trait in recipe["traits"]},
    }
    figures = {
        name: summary(_figures(variant, fold, seed) for seed, fold in enumerate(folds))
        for name, variant in variants.items()
    }
    unseen = {
        name: unseen_protocol(variant, people, UNSEEN_SPLITS, landmarks=LANDMARKS)["recipe"]
        for name, variant in {"untuned": untuned, "features_alone": with_fusion(recipe)}.items()
    }
    fits = [fit(recipe, fold[0].training, seed, LANDMARKS) for seed, fold in enumerate(folds)]
    shapes = [fitted.traits["face"][1].notes for fitted in fits]
    return {
        "paper": {"accuracy": [0.982, 0.979], "half_total_error": [0.0323, 0.0362], "gpu_seconds": 0.34},
        "people": len(people.takes),
        "takes": len(people.items),
        "paper_protocol": figures
        | {"default_pipeline": summary(_mean([closed_default(split) for split in fold]) for fold in folds)},
        "unseen_people": unseen_protocol(recipe, people, UNSEEN_SPLITS, landmarks=LANDMARKS) | unseen,
        "shape_model": summary(
            {name: each[name] for name in ("error_of_mean_shape", "landmark_error")} for each in shapes
        ),
        "convergence": convergence(fits[0], folds[0][0].enrolled),
        **served_figures(fits[0].recipe, people),
    }


def _fold(people: People, fold: int) -> list[Split]:
    """Two of each person's eight takes are tested: both frames of one video. The splits share their training."""
    first, second = people.closed(2 * fold), people.closed(2 * fold + 1)
    rest = People(first.training).closed(2 * fold)
    enrolled = [item for item in first.enrolled if item not in second.tests]
    return [Split(rest.training, each.tests, enrolled) for each in (first, second)]


def _figures(recipe: Document, fold: Sequence[Split], seed: int) -> Figures:
    """Each test claims each person in turn, and is accepted as the one whom the classifier names."""
    fitted = fit(recipe, {name: fold[0].training[name] for name in recipe["traits"]}, seed, LANDMARKS)
    tables = [classifier_scores(fitted, split) for split in fold]
    scores, own = as_trials(np.vstack(tables)), np.vstack([np.eye(len(each), dtype=bool) for each in tables])
    accepted = (scores == scores.max(axis=1, keepdims=True)) & np.isfinite(scores)
    tp, fn, fp, tn = (
        int(np.sum(truth & answer)) for truth in (own, ~own) for answer in (accepted, ~accepted)
    )
    return {
        "accuracy": (tp + tn) / own.size,
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "precision": tp / (tp + fp),
        "f_measure": 2 * tp / (2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "npv": tn / (tn + fn),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
        "half_total_error": (fp / (fp + tn) + fn / (fn + tp)) / 2,
        "eer": _mean([closed_figures(each) for each in tables])["eer"],
    }


def _mean(runs: Sequence[Figures]) -> Figures:
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
