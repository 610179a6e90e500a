"""`biomux compare` and `biomux assess`, through a server."""

import json

import pytest

from biomux_client import Liveness, captures
from tests import shared
from tests.harness import biomux, outcome, people, refused

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def live():
    return shared.captures("spoof/nuaa/live/0004_01_06_03_106.jpg")


@pytest.fixture
def printed():
    return shared.captures("spoof/nuaa/print/0004_01_00_01_196.jpg")


def test_compare_answers_as_verify_does(server, live, printed):
    def run(probe, *options):
        done = biomux(
            "compare", "--reference", f"face={printed}", "--face", probe, "--json", *options, server=server
        )
        return done.status, done.json

    status, decision = run(live, "--check-liveness", "--rate", 1e-3, "--explain")
    assert (status, decision["outcome"], decision["liveness"], decision["threshold"]) == (
        0,
        "MATCH",
        "LIVE",
        3,
    )
    assert decision["candidates"][0]["traits"][0]["share"] == 1
    status, decision = run(printed, "--check-liveness")
    assert (status, decision["reason_code"], decision["score"]) == (1, "COPY_OF_REFERENCE", None)


def test_a_reference_needs_its_trait(live):
    done = biomux("compare", "--reference", live, "--face", live)
    assert done.status == 2 and "--reference face=" in done.err


def test_assess_succeeds_only_if_every_capture_does(server, live, printed):
    done = biomux(
        "assess", "--face", live, "--iris", f"left={people('iris/casia-interval')[0][0]}", server=server
    )
    assert done.status == 0 and "liveness LIVE" in done.out and "left iris: quality" in done.out
    done = biomux("assess", "--face", printed, "--face", live, "--json", server=server)
    lines = [json.loads(line) for line in done.out.splitlines()]
    assert done.status == 1
    assert [(each["file"], each["liveness"]) for each in lines[:2]] == [
        (str(printed), "SPOOF"),
        (str(live), "LIVE"),
    ]
    done = biomux("assess", "--face", people("iris/casia-interval")[0][0], server=server)
    assert done.status == 1 and "UNUSABLE" in done.out


def test_the_client_checks_liveness_only_on_request(client, live, printed):
    sides = [captures.file("face", live)], [captures.file("face", printed)]
    assert outcome(client.compare(*sides)) == "MATCH"
    assert outcome(client.compare(*sides, check_liveness=True)) == "SPOOF NOT_LIVE"


def test_a_ten_print_card_is_assessed_finger_by_finger(client):
    found = client.assess(captures.file("record", shared.captures("formats/nist/type-4-tpcard.an2")))
    assert len({each.capture.position for each in found if each.capture.usable}) == 10
    assert {each.liveness for each in found} == {Liveness.LIVENESS_NOT_CHECKED}


def test_assess_refuses_bad_input(client):
    with refused("INVALID_ARGUMENT", "BAD_CAPTURE_COUNT"):
        client.assess()
    with refused("INVALID_ARGUMENT", "UNKNOWN_TRAIT"):
        client.assess(captures.file("aura", b"1234"))
