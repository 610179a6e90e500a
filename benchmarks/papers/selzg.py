"""Paper 4, with hand-crafted features."""

from typing import Any

from benchmarks.papers.common.fitting import document
from benchmarks.papers.common.people import People, hand_and_eye_folders
from benchmarks.papers.common.protocols import both_protocols

SPLITS = 3


def rows() -> dict[str, Any]:
    people = People(hand_and_eye_folders("fingerprint", "palmprint"))
    return {"paper": {"identification": 0.9929, "eer": 0.0071}} | both_protocols(
        document("selzg"), people, SPLITS
    )
