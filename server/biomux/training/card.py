"""A bundle's card: what it was trained on, and how it did."""

import json
from collections.abc import Mapping
from typing import Any

from biomux.training.fitting import Fitted


def card(fitted: Fitted, facts: Mapping[str, Any]) -> str:
    recipe = fitted.recipe
    chains = [(name, steps, fitted.traits[name]) for name, steps in recipe.traits.items()]
    steps = [
        f"| {name} | {step.name} | {_listed(step.written(), 'part')} | {_listed(record.notes)} |"
        for name, chain, records in [*chains, ("fusion", recipe.fusion.steps, fitted.fusion)]
        for step, record in zip(chain, records, strict=True)
    ]
    lines = [
        f"# {recipe.name}\n",
        *(f"{text}\n" for text in (recipe.summary, recipe.paper and f"After: {recipe.paper}") if text),
        *(f"- {name.replace('_', ' ')}: {json.dumps(value)}" for name, value in facts.items()),
        "\nThe bundle is derived from its training captures. Their terms of use apply to it.\n",
        "| Chain | Step | Options | Learned |\n|---|---|---|---|",
        *steps,
    ]
    return "\n".join(lines) + "\n"


def _listed(values: Mapping[str, Any], without: str = "") -> str:
    return ", ".join(f"{name} {json.dumps(value)}" for name, value in values.items() if name != without)
