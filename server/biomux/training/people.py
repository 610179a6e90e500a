"""Who is trained on, who is kept back for the calibration, and how traits are paired into people."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from biomux.errors import InvalidRequest
from biomux.media.folders import Folder

Folders = Mapping[str, Folder]
"""By a recipe's names for its traits."""
Person = Mapping[str, str]
"""A subject for each trait."""

MIN_SUBJECTS = 8
_KEPT_BACK_SHARE = 0.25
_MOST_KEPT_BACK = 300
_QUICK_SUBJECTS = 40
_QUICK_CAPTURES = 4


def only(folder: Folder, subjects: Collection[str]) -> Folder:
    return replace(
        folder, subjects={name: each for name, each in folder.subjects.items() if name in subjects}
    )


def thinned(folder: Folder) -> Folder:
    """For a quick run: the subjects with the most captures, and a few captures of each."""
    names = sorted(folder.subjects, key=lambda name: -min(len(folder.subjects[name]), _QUICK_CAPTURES))
    subjects = {
        name: [share[0] for share in np.array_split(np.array(files), min(len(files), _QUICK_CAPTURES))]
        for name, files in only(folder, names[:_QUICK_SUBJECTS]).subjects.items()
    }
    return replace(folder, subjects=subjects)


def divided(folders: Folders, seed: int) -> tuple[Folders, Folders]:
    """Subjects to fit on, and others to calibrate on. One with a single capture can only be a stranger."""
    for name, folder in folders.items():
        if len(folder.subjects) < MIN_SUBJECTS:
            raise InvalidRequest(
                "TOO_FEW_SUBJECTS",
                f"Training needs {MIN_SUBJECTS} subjects of {name}; {folder.root} has {len(folder.subjects)}.",
            )
    repeated = {name: {s for s, files in f.subjects.items() if files[1:]} for name, f in folders.items()}
    if are_named_alike([folder.subjects for folder in folders.values()]):
        repeated = dict.fromkeys(repeated, set.intersection(*repeated.values()))
    fitting, kept_back = {}, {}
    for name, folder in folders.items():
        if len(repeated[name]) < MIN_SUBJECTS:
            raise InvalidRequest(
                "TOO_FEW_SAMPLES",
                f"Training needs {MIN_SUBJECTS} subjects with two or more captures of each trait; "
                f"{folder.root} has {len(repeated[name])}.",
            )
        shuffled = np.random.default_rng(seed).permutation(sorted(repeated[name])).tolist()
        count = int(np.clip(_KEPT_BACK_SHARE * len(shuffled), MIN_SUBJECTS // 2, _MOST_KEPT_BACK))
        strangers = [subject for subject in folder.subjects if subject not in repeated[name]]
        fitting[name] = only(folder, set(shuffled[count:]))
        kept_back[name] = only(folder, set((shuffled[:count] + strangers)[:_MOST_KEPT_BACK]))
    return fitting, kept_back


def are_named_alike(subjects: Sequence[Collection[str]]) -> bool:
    return len({frozenset(names) for names in subjects}) == 1


def paired(folders: Folders, usable: Mapping[str, Collection[str]], seed: int) -> list[Person]:
    """Joined by name if the folders have the same subjects, and otherwise at random.

    A trait with fewer subjects lends each to several virtual people, so that no capture goes unused.
    """
    if are_named_alike([folder.subjects for folder in folders.values()]):
        return [dict.fromkeys(folders, name) for name in sorted(set.intersection(*map(set, usable.values())))]
    random, count = np.random.default_rng(seed), max(map(len, usable.values()))
    columns = [np.resize(random.permutation(sorted(usable[name])), count).tolist() for name in folders]
    return [dict(zip(folders, person, strict=True)) for person in zip(*columns, strict=True)]
