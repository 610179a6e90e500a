"""The hand and eye recipes' training data, and people who are no part of it."""

from biomux_client import captures
from tests import shared
from tests.harness import people

TRAITS = {
    "selzg": ("fingerprint", "palmprint"),
    "effi-fusion": ("fingerprint", "palmprint"),
    "mixer-vae": ("iris", "fingerprint"),
    "grff-net": ("finger_vein", "finger_knuckle", "palmprint", "fingerprint", "iris"),
}
SETS = {
    "fingerprint": "fingerprint/uareu",
    "palmprint": "palmprint/tongji-roi",
    "iris": "iris/casia-interval",
    "finger_vein": "finger_vein/sdumla",
    "finger_knuckle": "finger_knuckle/polyu-roi",
}


def data_options(recipe):
    return [
        word for trait in TRAITS[recipe] for word in ("--data", f"{trait}={shared.captures(SETS[trait])}")
    ]


def unseen(recipe, person, take):
    """A quick run trains on a set's first subjects. The last six fingers here are of a fourth person."""
    sets = SETS | {"fingerprint": "fingerprint/crossmatch"}
    return [captures.file(trait, people(sets[trait], 4)[-1 - person][take]) for trait in TRAITS[recipe]]
