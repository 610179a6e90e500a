"""Fits recipes and their variants again and again. Nothing is computed twice."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import samples
from biomux.evaluation.datasets import Item
from biomux.sdk import Array, Parts, unit
from biomux.sdk.recipes import Recipe, slot_of
from biomux.training.fitting import Fitted, fit_recipe
from biomux.training.people import Folders
from biomux.training.recipe_files import read_recipe
from biomux.training.step_runner import StepRunner

Document = dict[str, Any]
"""A recipe as its TOML file reads, free to be changed."""

OUTPUTS: dict[str, Any] = {}


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="biomux-papers-")


@cache
def _workshop(landmarks: Path | None) -> StepRunner:
    return StepRunner(Path(scratch().name), landmarks=landmarks, cache=OUTPUTS)


@cache
def _parts() -> Parts:
    return samples.components().plugins.parts()


def document(name: str) -> Document:
    return read_recipe(samples.components().plugins, name).written()


def fit(recipe: Document, folders: Folders, seed: int, landmarks: Path | None = None) -> Fitted:
    runner = _workshop(landmarks)
    return fit_recipe(Recipe.read(recipe, _parts()), folders, runner, seed)


def outputs(
    fitted: Fitted, items: Sequence[Item], trait: str = "", until: int | None = None
) -> dict[int, Any]:
    """By the index of each usable item: what one trait's steps give, or the fusion's before `until`."""
    described = {
        name: {
            int(row.subject): row
            for row in fitted.describe(
                name, [(str(at), i.files[slot_of(name)]) for at, i in enumerate(items)]
            )
        }
        for name in ([trait] if trait else fitted.recipe.traits)
    }
    if trait:
        return {at: row.value for at, row in described[trait].items()}
    usable = sorted(set.intersection(*map(set, described.values())))
    rows = fitted.fuse([{name: rows[at] for name, rows in described.items()} for at in usable], until)
    return {usable[int(row.subject)]: row.value for row in rows}


def keys(fitted: Fitted, items: Sequence[Item], trait: str = "") -> Array:
    """One unit vector an item, or NaN where it is unusable."""
    found = outputs(fitted, items, trait)
    blank = np.full(np.size(next(iter(found.values()))), np.nan, np.float32)
    return np.array([unit(found[at]) if at in found else blank for at in range(len(items))])
