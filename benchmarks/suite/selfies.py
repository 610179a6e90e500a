"""A selfie against a document, on people who were not used for fitting.

Parts: copies, cards, traits, hints. The part "write" fits the checks for closed eyes and coverings anew.
"""

from collections.abc import Callable
from typing import Any

from benchmarks.selfies import copies, fitting, hints

PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "copies": copies.of_faces,
    "cards": copies.of_cards,
    "traits": copies.of_other_traits,
    "hints": hints.measure,
}


def run(*parts: str) -> dict[str, Any]:
    return {part: (PARTS | {"write": fitting.refit})[part]() for part in parts or PARTS}
