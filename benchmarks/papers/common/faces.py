"""The virtual people of the two face papers, and their classifiers' scores."""

import numpy as np

from benchmarks.papers.common.fitting import Document, outputs
from benchmarks.papers.common.people import People, Split
from benchmarks.samples import DATA
from biomux.evaluation.datasets import items_of
from biomux.media.folders import Folder, read_folder
from biomux.sdk import Array, Classifier
from biomux.sdk.recipes import slot_of
from biomux.training.fitting import Fitted
from biomux.training.people import only

LANDMARKS = DATA / "face" / "landmarks.csv"


def talkers() -> People:
    """VidTIMIT's faces with LibriSpeech's voices."""
    voices = read_folder(DATA / "voice" / "librispeech")
    repeated = [name for name, files in voices.subjects.items() if files[1:]]
    return _joined({"face": read_folder(DATA / "face" / "vidtimit"), "voice": only(voices, repeated)})


def faces_with_irises() -> People:
    """LFW's faces, each with the two eyes of one CASIA person, for as many as have five captures of both."""
    eyes = read_folder(DATA / "iris" / "casia-interval")
    full = {name for name, files in eyes.subjects.items() if len(files) >= 5}
    owners = sorted(name[:-2] for name in full if name.endswith("L") and f"{name[:-1]}R" in full)
    portraits = read_folder(DATA / "face" / "lfw")
    fullest = sorted(portraits.subjects.values(), key=len, reverse=True)
    subjects = dict(zip(owners, fullest, strict=False))
    irises = {
        f"iris:{side}": Folder(
            eyes.root, {name: eyes.subjects[f"{name}-{side[0].upper()}"] for name in subjects}, []
        )
        for side in ("left", "right")
    }
    return People({"face": Folder(portraits.root, subjects, [])} | irises, fewest_captures=2)


def classifier_scores(fitted: Fitted, split: Split) -> Array:
    """Tests x people, with each test's own person on the diagonal. An unusable test scores NaN."""
    classifier, state = fitted.recipe.fusion.steps[-1], fitted.runner.state(fitted.fusion[-1])
    assert isinstance(classifier, Classifier)
    names = [next(iter(person.values())) for person in fitted.people]
    order, scores = (
        [names.index(test.subject) for test in split.tests],
        np.full((len(split.tests),) * 2, np.nan),
    )
    for at, value in outputs(fitted, split.tests, until=-1).items():
        scores[at] = classifier.scores(value, state)[order]
    return scores


def with_fusion(recipe: Document, *steps: object) -> Document:
    return recipe | {"fusion": {"steps": ["concatenate", *steps]}}


def with_only(recipe: Document, *traits: str) -> Document:
    return recipe | {"traits": {name: recipe["traits"][name] for name in traits}, "stand_ins": {}}


def _joined(folders: dict[str, Folder]) -> People:
    """Under one name for each person, so that no voice is lent to two faces in training."""
    items = items_of({slot_of(name): folder for name, folder in folders.items()})
    joined = {name: Folder(folder.root, {}, []) for name, folder in folders.items()}
    for item in items:
        for name, folder in joined.items():
            folder.subjects.setdefault(item.subject, []).append(item.files[slot_of(name)])
    return People(joined)
