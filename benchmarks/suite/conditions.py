"""Checks that the stated rate holds for every group, corpus and condition, on people not used for fitting.

Parts are traits, or TRAIT:TEXT for the conditions with TEXT in their names. "short" takes only a few
conditions and searches, and "pairs" leaves the searches out.
"""

from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Any

from benchmarks import samples
from benchmarks.conditions.condition import Condition
from benchmarks.conditions.pairs import measure_pairs
from benchmarks.conditions.remembering import remembering_pairs
from benchmarks.conditions.searches import measure_searches

OPTIONS = ("short", "pairs")


def run(*parts: str) -> dict[str, Any]:
    wanted = [part for part in parts if part not in OPTIONS] or list(samples.SETS)
    rows = {
        f"{condition.trait}: {condition.name}": measure(condition, parts)
        for condition in chosen_conditions(wanted)
        if condition.in_short_form or "short" not in parts
    }
    return {**rows, "failing": [name for name, row in rows.items() if not holds(row)]}


def measure(condition: Condition, options: Collection[str]) -> dict[str, Any]:
    acquired = condition.acquired()
    with remembering_pairs(samples.pipeline().matcher(condition.trait)):
        pairs = measure_pairs(condition, acquired)
        return (
            pairs
            if "pairs" in options
            else pairs | measure_searches(condition, acquired, short="short" in options)
        )


def chosen_conditions(parts: list[str]) -> Iterator[Condition]:
    for trait, _, text in (part.partition(":") for part in parts):
        offered = import_module(f"benchmarks.conditions.{trait}").conditions()
        yield from (condition for condition in offered if text in condition.name)


def holds(row: dict[str, Any]) -> bool:
    """At scores 3 and 4. Score 2 is reported for small sets, but no default decision rests on it."""
    trials = [levels for name, levels in row.items() if name.startswith(("verify", "identify"))]
    return all(level["holds"] for levels in trials for name, level in levels.items() if name != "score_2")
