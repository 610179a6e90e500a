"""Paper 4, with hand-crafted features, and its table of selectors against classifiers."""

from collections.abc import Sequence
from typing import Any

from benchmarks.papers.common.fitting import Document, document, fit
from benchmarks.papers.common.people import People, Split, hand_and_eye_folders
from benchmarks.papers.common.protocols import both_protocols, closed_recipe, summary
from biomux_plugins.recipes.parts.selection.ranking import kuncheva_index

SPLITS = 4
SELECTORS = "mcfs cfs relieff laplacian ilfs mutinffs udfs fsasl dgufs llcfs fsv svm-rfe".split()
CLASSIFIERS = ("rlda", "knn", "svm")
KEPT = 600


def rows() -> dict[str, Any]:
    recipe, people = document("selzg"), People(hand_and_eye_folders("fingerprint", "palmprint"))
    closed = [people.closed(split) for split in range(SPLITS)]
    return {
        "paper": {"identification": 0.9929, "eer": 0.0071},
        **both_protocols(recipe, people, SPLITS),
        f"identification_with_{KEPT}_features": {name: _selector(recipe, name, closed) for name in SELECTORS},
    }


def _selector(recipe: Document, selector: str, splits: Sequence[Split]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for classifier in CLASSIFIERS:
        steps = ["concatenate", {"part": selector, "keep": KEPT}, classifier]
        fits = [fit(recipe | {"fusion": {"steps": steps}}, s.training, seed) for seed, s in enumerate(splits)]
        figures[classifier] = summary(map(closed_recipe, fits, splits))["identification"]
    chosen = [fitted.runner.state(fitted.fusion[1]).arrays["chosen"] for fitted in fits]
    return figures | {"kuncheva": kuncheva_index(chosen, fits[0].fusion[1].notes["of"])}
