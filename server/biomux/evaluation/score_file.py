"""Writes the score of every pair as CSV."""

import csv
from pathlib import Path

from biomux.evaluation.scoring import Scored

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_scores(path: Path, scored: Scored) -> None:
    # "./" keeps a spreadsheet from running a name as a formula, and it is still the same path.
    labels = ["./" * item.label.startswith(_FORMULA_STARTS) + item.label for item in scored.items]
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["reference", "probe", "score"])
        for at, reference in enumerate(labels):
            row = zip(labels[at + 1 :], scored.fused[at, at + 1 :].tolist(), strict=True)
            writer.writerows(
                (reference, probe, f"{score:.4f}" if score == score else "") for probe, score in row
            )
