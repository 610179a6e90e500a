"""Several fingers of one person: what they add up to, what strangers reach, and searches among 100,000.

Parts: hands, dependence, bssr1, large and card. The default is all.
"""

from collections.abc import Callable
from typing import Any

import click

from benchmarks.fusion import bssr1
from benchmarks.registry import card, dependence, hands, large


def _hands() -> dict[str, Any]:
    with hands.registry() as client:
        return {
            part.__name__: part(client)
            for part in (hands.own_hands, hands.owners, hands.mixed_hands, hands.strangers)
        }


def _card() -> dict[str, Any]:
    with hands.registry(enrolled=False) as client:
        return card.measure(client)


PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "hands": _hands,
    "dependence": dependence.measure,
    "bssr1": bssr1.measure,
    "large": large.measure,
    "card": _card,
}


def run(*parts: str) -> dict[str, Any]:
    if unknown := set(parts) - PARTS.keys():
        raise click.UsageError(f"There is no part {unknown.pop()!r}. There are: {', '.join(PARTS)}.")
    return {part: PARTS[part]() for part in parts or PARTS}
