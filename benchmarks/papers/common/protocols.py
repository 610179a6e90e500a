"""The two protocols, for a fitted recipe and for the default pipeline. An unusable take is an error."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import sem, t

from benchmarks import samples
from benchmarks.papers.common.fitting import Document, fit, keys, outputs
from benchmarks.papers.common.people import People, Split
from biomux.engine.matching.comparison import FUSED, compare_with
from biomux.engine.requests import Capture
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evaluation.figures import Searches
from biomux.evaluation.scoring import Acquired, Scored, acquire, as_trials, score
from biomux.evidence.rates import equal_error_rate
from biomux.sdk import Array, Classifier, Slot, unit
from biomux.storage.values import Subject
from biomux.training.fitting import Fitted

Figures = dict[str, float]


def summary(runs: Iterable[Mapping[str, float]]) -> dict[str, Any]:
    """Each rate's mean over the splits, with Student's 95% interval."""
    rows = list(runs)

    def spread(values: Sequence[float]) -> dict[str, Any]:
        mean, half = np.mean(values), t.ppf(0.975, len(values) - 1) * sem(values)
        return {
            "mean": round(float(mean), 4),
            "ci95": np.clip([mean - half, mean + half], 0, 1).round(4).tolist(),
        }

    return {"splits": len(rows)} | {name: spread([row[name] for row in rows]) for name in rows[0]}


def recipe_scores(fitted: Fitted, items: Sequence[Item], trait: str = "") -> Array:
    """The cosine of every pair."""
    found = keys(fitted, items, trait)
    cosines: Array = found @ found.T
    return cosines


def default_scores(items: Sequence[Item]) -> Array:
    return score(samples.pipeline(), items, _default_takes(items)).fused


def trials(scores: Array, items: Sequence[Item]) -> tuple[Array, Array]:
    genuine, impostor = trial_masks(items)
    return as_trials(scores[genuine]), as_trials(scores[impostor])


def unseen_figures(scores: Array, items: Sequence[Item]) -> Figures:
    """As `biomux eval` gives them."""
    searches = Searches.of(Scored(items, [], {FUSED: scores}), trial_masks(items)[0])
    return {"eer": equal_error_rate(*trials(scores, items)), "rank_1": float(np.mean(searches.ranks() == 1))}


def closed_scores(fitted: Fitted, split: Split, trait: str = "") -> Array:
    """Tests x people: the cosine to the mean of each person's training takes."""
    enrolled, owners = np.nan_to_num(keys(fitted, split.enrolled, trait)), _subjects(split.enrolled)
    centres = np.array([unit(enrolled[owners == test.subject].sum(axis=0)) for test in split.tests])
    cosines: Array = keys(fitted, split.tests, trait) @ centres.T
    return cosines


def closed_figures(scores: Array) -> Figures:
    """Of tests x people, with each test's own person on the diagonal."""
    scores, own = as_trials(scores), np.eye(len(scores), dtype=bool)
    return {
        "identification": float(np.mean(scores[own] > np.where(own, -np.inf, scores).max(axis=1))),
        "eer": equal_error_rate(scores[own], scores[~own]),
    }


def closed_recipe(fitted: Fitted, split: Split) -> Figures:
    """If the recipe ends with a classifier, that identifies."""
    figures, last = closed_figures(closed_scores(fitted, split)), fitted.recipe.fusion.steps[-1]
    if isinstance(last, Classifier):
        state = fitted.runner.state(fitted.fusion[-1])
        right = [
            split.tests[at].subject in fitted.people[int(last.scores(value, state).argmax())].values()
            for at, value in outputs(fitted, split.tests, until=-1).items()
        ]
        figures["identification"] = sum(right) / len(split.tests)
    return figures


def closed_default(split: Split) -> Figures:
    """Each person is enrolled with their training takes."""
    enrolled = list(zip(split.enrolled, _default_takes(split.enrolled), strict=True))
    subjects = [
        Subject(
            test.subject,
            tuple(
                e for i, got in enrolled if i.subject == test.subject for s in got.take for e in s.entries()
            ),
        )
        for test in split.tests
    ]
    scores = [
        compare_with(samples.pipeline(), take, subjects).fused if take else np.full(len(subjects), np.nan)
        for take, _ in _default_takes(split.tests)
    ]
    return closed_figures(np.array(scores))


def both_protocols(recipe: Document, people: People, splits: int, **options: Any) -> dict[str, Any]:
    """For a paper whose own protocol is a closed set. `options` go to `fit`."""
    closed = [people.closed(split) for split in range(splits)]
    return {
        "people": len(people.takes),
        "takes": len(people.items),
        "paper_protocol": {
            "recipe": summary(
                closed_recipe(fit(recipe, split.training, seed, **options), split)
                for seed, split in enumerate(closed)
            ),
            "default_pipeline": summary(map(closed_default, closed)),
        },
        "unseen_people": unseen_protocol(recipe, people, splits, **options),
    }


def unseen_protocol(recipe: Document, people: People, splits: int, **options: Any) -> dict[str, Any]:
    unseen = [people.unseen(split) for split in range(splits)]
    return {
        "recipe": summary(
            unseen_figures(
                recipe_scores(fit(recipe, split.training, seed, **options), split.tests), split.tests
            )
            for seed, split in enumerate(unseen)
        ),
        "default_pipeline": summary(unseen_figures(default_scores(s.tests), s.tests) for s in unseen),
    }


def _subjects(items: Sequence[Item]) -> Array:
    return np.array([item.subject for item in items])


def _default_takes(items: Sequence[Item]) -> list[Acquired]:
    return [_acquired(tuple(item.files.items())) for item in items]


@cache
def _acquired(files: tuple[tuple[Slot, Path], ...]) -> Acquired:
    return acquire(samples.pipeline(), [Capture(trait, path.read_bytes(), at) for (trait, at), path in files])
