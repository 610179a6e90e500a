"""The contracts for joining traits: by their scores, or by their features."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from biomux.sdk.captures import Array
from biomux.sdk.curves import Curve
from biomux.sdk.extractors import Extractor, Matcher
from biomux.sdk.templates import Template


@dataclass(frozen=True)
class TraitScores:
    """One trait's evidence on each of several candidates. A trait may come several times, for different candidates."""

    trait: str
    curve: Curve
    scores: Array
    """-log10 of the false match rate; NaN where the candidate has nothing to compare."""
    qualities: Array
    """The poorer of the probe's and the reference's."""


class Fuser(ABC):
    """Joins calibrated scores of different traits into one that means the same."""

    name: str

    def search_weight(self, curve: Curve, quality: float) -> float:
        """A trait's weight when the probe's keys are joined for the search."""
        return 1.0

    @abstractmethod
    def fuse(self, traits: Sequence[TraitScores]) -> Array:
        """For each candidate, -log10 of the chance that a stranger with these traits does as well."""

    def contributions(self, traits: Sequence[TraitScores]) -> Array:
        """Traits x candidates: how much each trait spoke for (+) or against (-) each candidate."""
        return np.nan_to_num([trait.scores for trait in traits])


class Slot(NamedTuple):
    """A trait at a position, such as ("iris", "left"). The empty position fits any."""

    trait: str
    position: str = ""


class FeatureFuser(Matcher, ABC):
    """A trained system. It joins one template a slot into the one template that is stored and compared."""

    extractors: Mapping[Slot, Extractor[Any]]
    optional: frozenset[Slot] = frozenset()
    """The slots that `join` can fill from the others. The rest are required."""

    @abstractmethod
    def join(self, templates: Mapping[Slot, Template]) -> Template: ...

    def attribute(self, probe: Template, reference: Template) -> Mapping[str, Array]:
        """By trait, what each of its features added to the similarity. Empty if it can't tell."""
        return {}
