"""Paper 3. It names no split and trains a classifier, so its protocol is taken to be a closed set."""

from typing import Any

from benchmarks.papers.common.fitting import document, fit
from benchmarks.papers.common.people import People, hand_and_eye_folders
from benchmarks.papers.common.protocols import both_protocols, closed_figures, closed_scores, summary

SPLITS = 3
TRAITS = ("iris", "fingerprint")


def rows() -> dict[str, Any]:
    recipe, people = document("mixer-vae"), People(hand_and_eye_folders(*TRAITS))
    figures = both_protocols(recipe, people, SPLITS)
    closed = [people.closed(split) for split in range(SPLITS)]
    fits = [fit(recipe, split.training, seed) for seed, split in enumerate(closed)]
    for trait in TRAITS:
        figures["paper_protocol"][f"{trait}_alone"] = summary(
            closed_figures(closed_scores(fitted, split, trait))
            for fitted, split in zip(fits, closed, strict=True)
        )
    return {"paper": {"accuracy": 0.978, "iris_eer": 0.006, "fingerprint_eer": 0.007}, **figures}
