"""Turned, covered and distorted faces, through the client."""

import itertools

import numpy as np
import pytest

from benchmarks.conditions.face import CHANGES
from benchmarks.conditions.face_alterations import altered
from biomux.sdk import Template
from biomux_client import captures
from biomux_plugins.face.distortion import packed, shared_distortion
from biomux_plugins.face.extractor import SFACE_CURVES, FaceExtractor
from biomux_plugins.face.networks import EMBEDDER
from tests.harness import face, face_pixels, outcome, people
from tests.shared import SHARED

pytestmark = pytest.mark.usefixtures("models")


def picture(pixels):
    return captures.frame("face", pixels, "rgb")


def under(condition, person, take=0):
    return picture(altered(*CHANGES[condition])(face(person, take).file, np.random.default_rng(person)).rgb)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_picture_matches_its_owner_alone_and_keeps_its_own_coordinates(client, gallery, quarters):
    def turned(person):
        return np.rot90(np.pad(face_pixels(person, 1), ((0, 60), (0, 200), (0, 0)), "edge"), quarters)

    for person in range(3):
        client.enroll(f"p{person}", picture(turned(person)), gallery=gallery)
    found = [client.identify(face(person), gallery=gallery) for person in range(3)]
    assert list(map(outcome, found)) == ["MATCH p0", "MATCH p1", "MATCH p2"]
    strangers = [client.identify(picture(turned(person)), gallery=gallery) for person in range(3, 13)]
    assert set(map(outcome, strangers)) == {"NO_MATCH"}
    marked = np.zeros((310, 450))
    marked[125, 125] = 1
    ((row, column),), box = np.argwhere(np.rot90(marked, quarters)), strangers[0].box
    assert box.x < column < box.x + box.width and box.y < row < box.y + box.height


def test_two_upside_down_strangers_do_not_match(client):
    one, other = (captures.file("face", SHARED / f"cases/upside-down-{side}.jpg") for side in "ab")
    assert outcome(client.compare([one], [other])) == "NO_MATCH"


@pytest.mark.parametrize("condition", ["drawn mask", "drawn mask and sunglasses", "motion blur"])
def test_strangers_who_share_a_covering_or_a_fault_do_not_match(client, condition):
    faces = [under(condition, person) for person in range(14)]
    decisions = [client.compare([one], [other]) for one, other in itertools.combinations(faces, 2)]
    scores = [each.score for each in decisions if each.HasField("score")]
    assert len(scores) > 40 and np.mean(np.array(scores) >= 2) < 0.04 and max(scores) < 4


def test_a_masked_face_gets_a_hint_and_still_matches_its_owner(client):
    decision = client.compare([face(0)], [under("drawn mask", 0, 1)])
    assert outcome(decision) == "MATCH"
    assert [[hint.reason_code for hint in each.hints] for each in decision.captures] == [
        [],
        ["COVERED_OR_DISTORTED"],
    ]
    real = [
        client.compare([captures.file("face", files[0])], [captures.file("face", files[-1])])
        for files in people("face/mfr2")
        if files[0].name.startswith("bare") and files[-1].name.startswith("mask")
    ]
    assert list(map(outcome, real)).count("MATCH") > len(real) / 4


def test_a_stored_template_with_no_distortion_counts_as_distorted_as_the_probe():
    older, plain, covered = (Template(np.ones(1), 1, features) for features in (b"", packed(0), packed(0.1)))
    assert shared_distortion(covered, [older, plain, covered]) == pytest.approx([0.1, 0, 0.1])
    assert shared_distortion(older, [older, plain, covered]) == pytest.approx([0, 0, 0.1])


def test_only_sfaces_own_digest_gets_its_curve():
    def curves(digest):
        model = type("Model", (), {"digest": digest})
        return FaceExtractor(type("Models", (), {"get": lambda _: model})).curves

    assert curves(EMBEDDER.sha256) is SFACE_CURVES and curves("0" * 64) == {}
    # What others measured on LFW is a floor.
    assert (SFACE_CURVES[""].score(np.array([0.289, 0.468])) < [1, 3]).all()
