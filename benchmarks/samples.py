"""The sample captures and models that lie beside the checkout."""

import os
from functools import cache
from pathlib import Path

from biomux.engine.plugins.components import Components
from biomux.engine.plugins.pipeline import Pipeline, plain_pipeline
from biomux.evaluation.datasets import Item, items_of
from biomux.media.folders import read_folder
from biomux.sdk import Slot
from biomux.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
MODELS = Path(os.environ.get("BIOMUX_MODELS_DIR") or ROOT.parent / "shared" / "models")

SETS = {
    "face": ("lfw", "vidtimit"),
    "voice": ("librispeech",),
    "fingerprint": ("crossmatch", "uareu", "fvc2004-db1", "fvc2004-db3"),
    "iris": ("casia-interval",),
    "palmprint": ("tongji-roi", "polyu-hand"),
    "finger_vein": ("sdumla",),
    "finger_knuckle": ("polyu-roi",),
}


@cache
def components() -> Components:
    return Components(Settings(models_dir=MODELS))


@cache
def pipeline() -> Pipeline:
    return plain_pipeline(components())


def items(trait: str, name: str) -> list[Item]:
    return items_of({Slot(trait): read_folder(DATA / trait / name)})


def in_fitting_half(found: list[Item]) -> list[bool]:
    """Every other person, in order of id. All fingers, eyes and palms of a person stay together."""
    people = [item.subject.partition("-")[0] for item in found]
    fitting = set(sorted(set(people))[::2])
    return [person in fitting for person in people]
