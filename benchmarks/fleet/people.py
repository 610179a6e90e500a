"""The people of the load, each with pictures that match well on a quiet server."""

from typing import NamedTuple

from benchmarks import samples
from biomux.media.folders import read_folder
from biomux_client import CallError, Client, Outcome, captures
from biomux_client.v1.captures_pb2 import Capture

RATE = 1e-6
"""Of the load's searches: low enough that a false match can't be taken for a fault."""
_WELL = RATE / 1000
"""Leaves room for the gallery's size, and for what a stream's early look costs."""


class Person(NamedTuple):
    enrolled: Capture
    duplicate: Capture
    """Enrolled under a second id, and then merged."""
    probe: Capture


def well_matched(client: Client, count: int) -> list[Person]:
    """The first with three pictures that will do, so that a miss under load is the fault's and not the matcher's."""
    found = []
    for files in read_folder(samples.DATA / "face" / "lfw").subjects.values():
        if len(files) >= 3 and _will_do(
            client, person := Person(*(captures.file("face", f) for f in files[:3]))
        ):
            found.append(person)
            if len(found) == count:
                return found
    raise RuntimeError(f"Only {len(found)} of the {count} people that are needed match well.")


def _will_do(client: Client, person: Person) -> bool:
    enrolled, duplicate, probe = person
    trials = (
        ([enrolled], probe, _WELL),
        ([enrolled, duplicate], probe, _WELL),
        ([enrolled], duplicate, RATE),
        ([duplicate], enrolled, RATE),
    )
    try:
        return all(
            client.compare(references, [other], false_match_rate=rate).outcome == Outcome.OUTCOME_MATCH
            for references, other, rate in trials
        )
    except CallError as error:
        if error.code.name not in ("INVALID_ARGUMENT", "FAILED_PRECONDITION"):  # these are of unfit pictures
            raise
        return False
