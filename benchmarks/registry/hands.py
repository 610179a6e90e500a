"""MINEX's people, with eight fingers each, through a server."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.pairs import against_stated
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import running_server
from biomux_client import Capture, Client, Outcome, captures

RIGHT, LEFT = ("02", "03", "04", "05"), ("07", "08", "09", "10")
FINGERS = RIGHT + LEFT
GALLERY = "minex"
UNREACHABLE_RATE = 1e-300
"""So that no candidate is a would-be match, whose score the gallery's cohort might lower."""
SUBSETS = {2: 12, 4: 6, 8: 1}


@cache
def people() -> dict[str, dict[str, list[Path]]]:
    """By person and finger code, the files of each finger that was taken twice."""
    found: dict[str, dict[str, list[Path]]] = {}
    for subject, files in read_folder(samples.DATA / "fingerprint" / "minex").subjects.items():
        person, _, finger = subject.partition("-")
        if len(files) > 1:
            found.setdefault(person, {})[finger] = files
    return found


def prints(person: str, fingers: Sequence[str], take: int = 1) -> list[Capture]:
    own = people()[person]
    return [
        captures.file("fingerprint", own[each][take], position=each, dpi=500)
        for each in fingers
        if each in own
    ]


@contextmanager
def registry(*, enrolled: bool = True) -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), plugins="fingerprint fusion", watch_seconds=3600) as server,
        server.client() as client,
    ):
        client.create_gallery(GALLERY, skip_lockout=True)
        for person in people() if enrolled else ():
            client.enroll(person, *prints(person, FINGERS, 0), gallery=GALLERY, skip_unusable=True)
        yield client


def own_hands(client: Client) -> dict[str, Any]:
    decisions = [
        client.verify(person, *prints(person, hand), gallery=GALLERY)
        for person in people()
        for hand in (RIGHT, LEFT)
    ]
    alone: dict[str, list[float]] = {}
    for decision in decisions:
        for each in decision.candidates[0].traits[0].positions:
            alone.setdefault(each.position, []).append(each.score)
    best, together = max(map(np.median, alone.values())), np.median([each.score for each in decisions])
    return {
        "hands": len(decisions),
        "missed": sum(each.outcome != Outcome.OUTCOME_MATCH for each in decisions),
        "median_of_the_best_finger": float(best),
        "median_of_four_fingers": float(together),
        "four_over_best": float(together / best),
    }


def owners(client: Client) -> dict[str, Any]:
    """What the check for contradictions costs: why owners are missed, by the number of fingers that they send."""
    found = {}
    for count in SUBSETS:
        decisions = [
            client.verify(person, *probe, gallery=GALLERY)
            for person in people()
            for start in range(0, len(FINGERS), count)
            if (probe := prints(person, FINGERS[start : start + count]))
        ]
        missed = Counter(
            d.reason_code or "LOW_SCORE" for d in decisions if d.outcome != Outcome.OUTCOME_MATCH
        )
        found[f"{count}_fingers"] = {"hands": len(decisions), "missed": dict(missed)}
    return found


def mixed_hands(client: Client) -> dict[str, Any]:
    """Some of a person's own fingers, with the rest from the next person.

    Nothing can expose a borrowed finger where the subject's own was too poor to enroll.
    """
    names, found = list(people()), {}
    for own in (1, 2, 3):
        decisions = []
        for at, (person, stranger) in enumerate(zip(names, [*names[1:], names[0]], strict=True)):
            for hand in (RIGHT, LEFT):
                order = np.roll(hand, at).tolist()
                probe = prints(person, order[:own]) + prints(stranger, order[own:])
                if len(probe) == len(hand):
                    decisions.append(client.verify(person, *probe, gallery=GALLERY))
        matches = [
            each.candidates[0].traits[0] for each in decisions if each.outcome == Outcome.OUTCOME_MATCH
        ]
        found[f"{own}_own_of_4"] = {
            "hands": len(decisions),
            "matched": len(matches),
            "of_which_lack_a_reference": sum(len(each.positions) < len(RIGHT) for each in matches),
        }
    return found


def strangers(client: Client) -> dict[str, Any]:
    """Every pair of people, with random subsets of the fingers. So the trials are not independent."""
    found, random = {}, np.random.default_rng(0)
    for count, subsets in SUBSETS.items():
        scores = np.array(
            [
                candidate.score
                for fingers in random.permutation(list(combinations(FINGERS, count)))[:subsets].tolist()
                for person in people()
                if (probe := prints(person, fingers))
                for candidate in client.identify(
                    *probe, gallery=GALLERY, false_positive_rate=UNREACHABLE_RATE, max_candidates=100
                ).candidates
                if candidate.subject != person
            ]
        )
        found[f"{count}_fingers"] = rates(scores)
    return found


def rates(scores: Any) -> Mapping[str, Any]:
    return {f"score_{level}": against_stated(scores >= level, 10.0**-level) for level in (1, 2, 3, 4)}
