"""Virtual people from the sample captures, and the ways in which they are split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.samples import DATA
from biomux.evaluation.datasets import Item, items_of
from biomux.media.folders import Folder, read_folder
from biomux.sdk.recipes import slot_of
from biomux.training.people import Folders, only

_SETS = {
    "iris": "casia-interval",
    "palmprint": "tongji-roi",
    "finger_vein": "sdumla",
    "finger_knuckle": "polyu-roi",
}
_FEWEST_CAPTURES = 4


def hand_and_eye_folders(*traits: str, most: int | None = None) -> dict[str, Folder]:
    """With the first `most` subjects of each."""
    folders = {t: _fingerprints() if t == "fingerprint" else read_folder(DATA / t / _SETS[t]) for t in traits}
    return {trait: only(folder, list(folder.subjects)[:most]) for trait, folder in folders.items()}


def _fingerprints() -> Folder:
    """Every set's fingers, each once: two of the sets show the same fingers under the same names."""
    root = DATA / "fingerprint"
    subjects: dict[str, list[Path]] = {}
    for name in ("crossmatch", "uareu", "fvc2004-db1", "fvc2004-db3"):
        prefix = f"{name}:" if name.startswith("fvc") else ""
        subjects |= {prefix + finger: files for finger, files in read_folder(root / name).subjects.items()}
    return Folder(root, dict(sorted(subjects.items())), [])


@dataclass(frozen=True)
class Split:
    training: Folders
    tests: Sequence[Item]
    enrolled: Sequence[Item] = ()
    """In a closed set, the takes that `training` holds."""


@dataclass(frozen=True)
class People:
    folders: Folders
    fewest_captures: int = _FEWEST_CAPTURES

    @cached_property
    def items(self) -> list[Item]:
        """The same pairing for every split, as `biomux eval` makes it."""
        return items_of(
            {
                slot_of(name): only(
                    f, [s for s, files in f.subjects.items() if len(files) >= self.fewest_captures]
                )
                for name, f in self.folders.items()
            }
        )

    @cached_property
    def takes(self) -> dict[str, list[Item]]:
        names = dict.fromkeys(item.subject for item in self.items)
        return {name: [item for item in self.items if item.subject == name] for name in names}

    def unseen(self, split: int, share: float = 1 / 3) -> Split:
        """A share of the people is tested. Training has every subject that is no part of them.

        Splits 0, 1, ... test different people until all have had their turn.
        """
        folds = round(1 / share)
        order = np.random.default_rng(split // folds).permutation(list(self.takes))
        tests = [item for name in np.array_split(order, folds)[split % folds] for item in self.takes[name]]
        used = {path for item in tests for path in item.files.values()}
        training = {
            name: only(f, [subject for subject, files in f.subjects.items() if used.isdisjoint(files)])
            for name, f in self.folders.items()
        }
        return Split(training, tests)

    def closed(self, split: int) -> Split:
        """One take of each person is tested, and the others are trained on."""
        tests = [takes[split % len(takes)] for takes in self.takes.values()]
        enrolled = [item for item in self.items if item not in tests]
        training = {
            name: Folder(
                folder.root,
                {
                    p: [item.files[slot_of(name)] for item in enrolled if item.subject == p]
                    for p in self.takes
                },
                [],
            )
            for name, folder in self.folders.items()
        }
        return Split(training, tests, enrolled)
