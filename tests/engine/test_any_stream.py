"""Whatever a sensor sends, in whatever order, a stream keeps its promises."""

import random

import pytest

from biomux_client import Decision, Interim, captures
from tests.harness import drawn, outcome

ENROLLED = {1: "a", 2: "b"}
JUNK = 0


def frames(draw):
    """Who is in each frame, and the frames. The sender's clock may stall, leap or run back."""
    people, sent, now, person = [], [], draw.uniform(-1e6, 1e6), draw.randrange(4)
    for _ in range(draw.randrange(7)):
        person = person if draw.random() < 0.5 else draw.randrange(4)
        now += draw.choice([0, 0.1, 0.1, 0.1, 3, 100, -5])
        data = drawn(person, draw.randrange(1, 3)).file if person else draw.choice([b"", drawn(1).file[:99]])
        people.append(person)
        sent.append(captures.file("iris", data, offset_seconds=now))
    return people, sent


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("claim", [None, "a"])
def test_decisions_are_about_who_was_there(client, gallery, continuous, claim):
    client.update_gallery(gallery, skip_lockout=True)
    for person, name in ENROLLED.items():
        client.enroll(name, drawn(person), gallery=gallery)
    draw, seen = random.Random(f"{continuous} {claim}"), set()
    options = {"gallery": gallery, "continuous": continuous, "every_frame": True}
    for _ in range(12):
        people, sent = frames(draw)
        events = list(
            client.stream_verify(claim, sent, **options) if claim else client.stream_identify(sent, **options)
        )
        decided = [event for event in events if isinstance(event, Decision)]
        known = {name for person, name in ENROLLED.items() if person in people and claim in (None, name)}
        usable, matched = [each for each in people if each != JUNK], {each.subject for each in decided} - {""}
        assert matched <= known, people
        assert all(bool(each.subject) == (each.score >= each.threshold > 0) for each in decided)
        if continuous:
            assert matched == known and len(set(usable)) <= len(decided) <= len(usable), people
            assert sum(len(each.captures) for each in events if isinstance(each, Interim)) == len(sent)
        else:
            assert decided == events[-1:] and outcome(decided[0]).startswith("UNUSABLE") == (not usable), (
                people
            )
            if usable and ENROLLED.get(usable[0]) in known:
                assert matched == {ENROLLED[usable[0]]}, people
        seen |= {outcome(each).split()[0] for each in decided}
    assert {"MATCH", "NO_MATCH"} <= seen
