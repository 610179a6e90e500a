"""Writes an evaluation as one HTML page that loads nothing else."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from biomux.evaluation.datasets import trial_masks
from biomux.evaluation.figures import Searches
from biomux.evaluation.report import charts
from biomux.evaluation.scoring import Scored, as_trials
from biomux.evaluation.wording import GROUP_NOTE, group_rows, summary_rows
from biomux.sdk import Array

WORST_PAIRS = 12


def write_report(path: Path, title: str, scored: Scored, figures: dict[str, Any]) -> None:
    is_genuine, is_impostor = trial_masks(scored.items)
    genuine, impostor = as_trials(scored.fused[is_genuine]), as_trials(scored.fused[is_impostor])
    drawn = {"Stated against observed false match rate": charts.stated_against_observed(impostor)}
    if len(genuine):
        drawn = {
            "Detection error trade-off": charts.det(genuine, impostor),
            "Score distributions": charts.distributions(genuine, impostor),
            "Cumulative match characteristic": charts.cmc(
                Searches.of(scored, is_genuine).ranks(), figures["subjects"]
            ),
            **drawn,
        }
    template = jinja2.Environment(autoescape=True).from_string(
        files(__package__).joinpath("page.html").read_text()
    )
    page = template.render(
        title=title,
        rows=summary_rows(figures),
        groups=group_rows(figures["groups"]) if "groups" in figures else None,
        group_note=GROUP_NOTE,
        ungrouped=figures.get("subjects_without_group"),
        charts=drawn,
        worst={
            "Lowest genuine pairs": _extremes(scored, is_genuine, 1),
            "Highest impostor pairs": _extremes(scored, is_impostor, -1),
        },
        unusable=[
            (item.label, each.refusal)
            for item, each in zip(scored.items, scored.acquired, strict=True)
            if each.refusal
        ],
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _extremes(scored: Scored, mask: Array, sign: int) -> list[tuple[str, str, float]]:
    references, probes = np.nonzero(mask & ~np.isnan(scored.fused))
    scores = scored.fused[references, probes]
    chosen = np.argsort(sign * scores)[:WORST_PAIRS]
    return [
        (scored.items[references[at]].label, scored.items[probes[at]].label, float(scores[at]))
        for at in chosen
    ]
