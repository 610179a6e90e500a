"""Labelled takes, and which pairs of them are trials."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from biomux.media.folders import Folder
from biomux.sdk import Array, Slot

_SITTING = re.compile(r"s(\d+)_", re.IGNORECASE)


@dataclass(frozen=True)
class Item:
    """One person's files at one time, one for each slot."""

    subject: str
    label: str
    files: Mapping[Slot, Path]


def items_of(folders: Mapping[Slot, Folder], seed: int = 0) -> list[Item]:
    """Several folders are joined by name if they have the same subjects, otherwise into virtual people."""
    names = [list(folder.subjects) for folder in folders.values()]
    if are_virtual(folders):
        random = np.random.default_rng(seed)
        # Those with the most captures are paired with one another, or most captures would go unused.
        names = [
            sorted(random.permutation(each).tolist(), key=lambda name: -len(folder.subjects[name]))
            for each, folder in zip(names, folders.values(), strict=True)
        ]
    return [
        Item(
            "+".join(dict.fromkeys(person)),
            " + ".join(
                path.relative_to(f.root).as_posix() for path, f in zip(take, folders.values(), strict=True)
            ),
            dict(zip(folders, take, strict=True)),
        )
        for person in zip(*names, strict=False)
        for take in _takes([f.subjects[name] for name, f in zip(person, folders.values(), strict=True)])
    ]


def are_virtual(folders: Mapping[Slot, Folder]) -> bool:
    return len({tuple(folder.subjects) for folder in folders.values()}) > 1


def trial_masks(items: Sequence[Item]) -> tuple[Array, Array]:
    """Genuine and impostor pairs, as [reference, probe] with reference < probe.

    Where names give sittings (s1_, s2_, ...), two captures of one sitting are too alike to be a trial.
    """
    subjects = np.unique([item.subject for item in items], return_inverse=True)[1]
    same, later = subjects[:, None] == subjects, ~np.tri(len(items), dtype=bool)
    genuine = same & later
    for slot in items[0].files:
        named = [_SITTING.match(item.files[slot].name) for item in items]
        sittings = np.array([int(match[1]) if match else -1 - at for at, match in enumerate(named)])
        genuine &= sittings[:, None] != sittings
    return genuine, ~same & later


def _takes(files: Sequence[Sequence[Path]]) -> list[tuple[Path, ...]]:
    """As many as the shortest list allows, spread over each list so that all its sittings take part."""
    count = min(map(len, files))
    return list(
        zip(
            *(
                [each[at] for at in np.linspace(0, len(each) - 1, count).round().astype(int)]
                for each in files
            ),
            strict=True,
        )
    )
