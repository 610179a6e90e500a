"""Paper 5, with its comparisons of descriptors, selectors and classifiers."""

from typing import Any

import numpy as np

from benchmarks.papers.common.faces import classifier_scores, faces_with_irises, with_fusion, with_only
from benchmarks.papers.common.fitting import Document, document, fit
from benchmarks.papers.common.people import Split
from benchmarks.papers.common.protocols import (
    Figures,
    closed_default,
    closed_figures,
    summary,
    unseen_protocol,
)
from biomux.evaluation.scoring import as_trials
from biomux.evidence.rates import fnmr_at_fmr

FOLDS, UNSEEN_SPLITS = 3, 3
DESCRIPTORS = ("log_gabor", "zernike", "lbp")


def rows() -> dict[str, Any]:
    recipe, people = document("bba-elm"), faces_with_irises()
    folds = [people.closed(fold) for fold in range(FOLDS)]
    _, bats, elm = recipe["fusion"]["steps"]
    genetic = {"part": "genetic"} | {name: bats["optimiser"][name] for name in ("population", "iterations")}
    unselected = with_fusion(recipe, elm)
    variants = {
        "recipe": recipe,
        **{f"{name}_unselected": _descriptor(unselected, at) for at, name in enumerate(DESCRIPTORS)},
        "joined_unselected": unselected,
        "genetic_algorithm": with_fusion(recipe, bats | {"optimiser": genetic}, elm),
        "svm": with_fusion(recipe, bats, "svm"),
        "face_alone": with_only(recipe, "face"),
        "irises_alone": with_only(recipe, "iris:left", "iris:right"),
    }
    return {
        "paper": {"eer": 0.006, "gar": 0.916},
        "people": len(people.takes),
        "takes": len(people.items),
        "paper_protocol": {
            name: summary(_figures(variant, fold, seed) for seed, fold in enumerate(folds))
            for name, variant in variants.items()
        }
        | {"default_pipeline": summary(map(closed_default, folds))},
        "unseen_people": unseen_protocol(recipe, people, UNSEEN_SPLITS)
        | {"joined_unselected": unseen_protocol(unselected, people, UNSEEN_SPLITS)["recipe"]},
    }


def _descriptor(recipe: Document, at: int) -> Document:
    traits = {
        name: [step["of"][at] if "of" in step else step for step in chain]
        for name, chain in recipe["traits"].items()
    }
    return recipe | {"traits": traits}


def _figures(recipe: Document, fold: Split, seed: int) -> Figures:
    training = {name: fold.training[name] for name in recipe["traits"]}
    scores = classifier_scores(fit(recipe, training, seed), fold)
    own = np.eye(len(scores), dtype=bool)
    return closed_figures(scores) | {
        f"gar_at_far_{far:g}": 1 - fnmr_at_fmr(as_trials(scores[own]), as_trials(scores[~own]), far)
        for far in (1e-2, 1e-4)
    }
