"""Paper 4, with EfficientNetV2-S."""

from typing import Any

from benchmarks.papers.common.fitting import document
from benchmarks.papers.common.people import People, hand_and_eye_folders
from benchmarks.papers.common.protocols import both_protocols

SPLITS = 3


def rows() -> dict[str, Any]:
    people = People(hand_and_eye_folders("fingerprint", "palmprint", most=100))
    return {
        "paper": {"identification": 0.9964, "eer": 0.0007},
        **both_protocols(document("effi-fusion"), people, SPLITS),
    }
