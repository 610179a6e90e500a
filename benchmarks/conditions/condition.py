"""A set of people who share something besides the trait."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import samples
from biomux.engine.requests import Capture
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evaluation.scoring import Acquired, acquire, in_parallel
from biomux.sdk import Array, Audio, Image, Template

Alteration = Callable[[bytes, np.random.Generator], bytes | Image | Audio]
"""Gets a file and a generator that is seeded for that file. What all captures share must come from elsewhere."""


def unaltered(file: bytes, _: np.random.Generator) -> bytes:
    return file


@dataclass(frozen=True)
class Condition:
    name: str
    items: Sequence[Item]
    """Of people who were not used for fitting."""
    alter: Alteration = unaltered
    same_position: bool = False
    """Only like fingers or hands are impostors. They are more alike than others, and are what a search meets."""
    in_short_form: bool = False
    stored: Callable[[Template], Template] = lambda template: template
    """What a gallery holds of a template. An earlier version kept less."""

    @property
    def trait(self) -> str:
        return next(iter(self.items[0].files)).trait

    def masks(self) -> tuple[Array, Array]:
        genuine, impostor = trial_masks(self.items)
        positions = np.array([item.subject.partition("-")[2] * self.same_position for item in self.items])
        return genuine, impostor & (positions[:, None] == positions)

    def acquired(self, alter: Alteration | None = None) -> list[Acquired]:
        alter = alter or self.alter

        def read(item: Item) -> Acquired:
            (path,) = item.files.values()
            if alter is unaltered:
                return _as_it_is(self.trait, path)
            random = np.random.default_rng(zlib.crc32(item.label.encode()))
            return acquire(samples.pipeline(), [Capture(self.trait, alter(path.read_bytes(), random))])

        return list(in_parallel(self.name, read, self.items))

    def references(self, acquired: Sequence[Acquired]) -> list[Acquired]:
        return [
            each._replace(
                take=[part._replace(templates=list(map(self.stored, part.templates))) for part in each.take]
            )
            for each in acquired
        ]

    def with_at_most(self, captures: int, per_subject: int) -> "Condition":
        """Each subject's captures are taken from both ends, so that they span the sessions."""
        by_subject: dict[str, list[Item]] = {}
        for item in self.items:
            by_subject.setdefault(item.subject, []).append(item)
        kept = [
            own[at]
            for own in by_subject.values()
            for at in np.unique(np.linspace(0, len(own) - 1, per_subject).round().astype(int))
        ]
        return replace(self, items=kept[:captures])


@cache
def _as_it_is(trait: str, path: Path) -> Acquired:
    return acquire(samples.pipeline(), [Capture(trait, path.read_bytes())])


def half(trait: str, name: str, *, fitting: bool = False) -> list[Item]:
    """The captures of a sample set's held-out people, or of those who may be fitted on."""
    items = samples.items(trait, name)
    return [item for item, fits in zip(items, samples.in_fitting_half(items), strict=True) if fits == fitting]
