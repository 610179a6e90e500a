"""NIST's ten-print card: each finger that is cut from its slaps, against its rolled prints."""

from typing import Any

from benchmarks import samples
from biomux.media.records import read_record
from biomux.sdk import FINGERS
from biomux_client import Capture, Client, captures

CARD = samples.DATA / "formats" / "nist" / "type-4-tpcard.an2"
GALLERY = "card"


def measure(client: Client) -> dict[str, Any]:
    pictures: dict[str, Capture] = {}
    for view in read_record(CARD.read_bytes()).views:  # the rolled prints come before the plain thumbs
        assert isinstance(view.content, bytes)
        pictures.setdefault(
            view.position, captures.file(view.trait, view.content, position=view.position, dpi=view.dpi)
        )
    client.create_gallery(GALLERY, skip_lockout=True)
    client.enroll("rolled", *(pictures[finger] for finger in FINGERS.names), gallery=GALLERY)
    scores = {
        each.position: each.score
        for slap in ("right-slap", "left-slap")
        for each in client.verify("rolled", pictures[slap], gallery=GALLERY).candidates[0].traits[0].positions
    }
    return {
        "fingers": len(scores),
        "at_score_4": sum(score >= 4 for score in scores.values()),
        "scores": scores,
    }
