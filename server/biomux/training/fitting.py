"""Fits a recipe's chains, and runs them on other captures."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from tqdm import tqdm

from biomux.errors import InvalidRequest
from biomux.media.folders import Folder
from biomux.sdk import Step
from biomux.sdk.bundles import StepRecord, digest_of
from biomux.sdk.recipes import Recipe
from biomux.training.people import Folders, Person, paired
from biomux.training.step_runner import Row, StepRunner

Take = Mapping[str, Row]
"""One row for each trait."""


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    runner: StepRunner
    traits: dict[str, list[StepRecord]]
    fusion: list[StepRecord]
    people: Sequence[Person]
    """In the order of a classifier's scores."""

    def describe(self, trait: str, files: Sequence[tuple[str, Path]]) -> list[Row]:
        """The usable ones among (subject, file) pairs, after the trait's steps."""
        steps = self.recipe.traits[trait]
        rows = self.runner.decoded(steps[0], files)
        for at, (step, record) in enumerate(zip(steps, self.traits[trait], strict=True)):
            rows = self.runner.apply(step, record, rows, first=not at)
        return rows

    def fuse(self, takes: Sequence[Take], until: int | None = None) -> list[Row]:
        """After the fusion's steps, or those before `until`. A row's subject is its take's index."""
        rows = [joined(take, str(at)) for at, take in enumerate(takes)]
        for step, record in list(zip(self.recipe.fusion.steps, self.fusion, strict=True))[:until]:
            rows = self.runner.apply(step, record, rows)
        return rows


def fit_recipe(recipe: Recipe, folders: Folders, runner: StepRunner, seed: int) -> Fitted:
    """On every subject of the folders."""
    total = sum(map(len, (*recipe.traits.values(), recipe.fusion.steps)))
    with tqdm(desc=recipe.name, total=total, unit="step", leave=False, disable=None) as progress:

        def fit_chain(
            name: str, steps: Sequence[Step], rows: list[Row], spared: Collection[str] = ()
        ) -> tuple[list[StepRecord], list[Row]]:
            records = []
            for at, step in enumerate(steps):
                progress.set_postfix_str(f"{name}: {step.name}")
                examples = require_usable(name, [row for row in rows if row.subject not in spared], runner)
                records.append(runner.fit(step, examples, seed))
                rows = runner.with_variants(step, runner.apply(step, records[-1], rows, first=not at))
                progress.update()
            rows = [row for row in rows if not spared or row.subject in spared]
            return records, require_arrays(name, require_usable(name, rows, runner))

        traits, described = {}, {}
        for name, steps in recipe.traits.items():
            shuffled = np.random.default_rng(seed).permutation(sorted(folders[name].subjects)).tolist()
            spared = set(shuffled[: ceil(recipe.fusion.own_subjects * len(shuffled))])
            rows = runner.decoded(steps[0], files_of(folders[name]))
            traits[name], rows = fit_chain(name, steps, rows, spared)
            described[name] = by_subject(rows)
        people = paired(folders, described, seed)
        rows = [joined(take, f"{at:09}") for at, take in takes_of(people, described, seed)]
        fusion, _ = fit_chain("fusion", recipe.fusion.steps, rows)
    return Fitted(recipe, runner, traits, fusion, people)


def files_of(folder: Folder) -> list[tuple[str, Path]]:
    return [(subject, path) for subject, paths in folder.subjects.items() for path in paths]


def by_subject(rows: Sequence[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.subject].append(row)
    return dict(grouped)


def takes_of(
    people: Sequence[Person], described: Mapping[str, Mapping[str, list[Row]]], seed: int, count: int = 0
) -> list[tuple[int, Take]]:
    """(person, take) pairs: `count` for each person, or enough to use every row."""
    random, takes = np.random.default_rng(seed), []
    for at, person in enumerate(people):
        own = [described[trait][subject] for trait, subject in person.items()]
        wanted = count or max(map(len, own))
        columns = [
            [rows[at] for _ in range(0, wanted, len(rows)) for at in random.permutation(len(rows))][:wanted]
            for rows in own
        ]
        takes += [(at, dict(zip(person, take, strict=True))) for take in zip(*columns, strict=True)]
    return list(takes)


def joined(take: Take, subject: str) -> Row:
    key = digest_of({trait: row.key for trait, row in take.items()})
    return Row(key, {trait: np.asarray(row.value, np.float32) for trait, row in take.items()}, subject)


def require_usable(name: str, rows: list[Row], runner: StepRunner) -> list[Row]:
    subjects = len({row.subject for row in rows})
    if subjects < 2 or len(rows) <= subjects:
        reasons = ", ".join(f"{count} {reason}" for reason, count in runner.refusals.most_common())
        raise InvalidRequest(
            "TOO_FEW_SAMPLES",
            f"Too few captures are usable for {name}: {len(rows)}, of {subjects} subjects. "
            f"Refused: {reasons or 'none'}.",
        )
    return rows


def require_arrays(name: str, rows: list[Row]) -> list[Row]:
    arrays = all(isinstance(row.value, np.ndarray) and np.isfinite(row.value).all() for row in rows)
    if not arrays or len({row.value.shape for row in rows}) > 1:
        raise InvalidRequest("BAD_RECIPE", f"The last step of {name} must give finite arrays of one shape.")
    return rows
