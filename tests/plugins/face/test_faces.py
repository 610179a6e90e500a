"""Face recognition through the client."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from biomux_client import AsyncClient, Liveness, captures
from tests.harness import face, face_pixels, outcome, people, saved
from tests.shared import captures as sample

pytestmark = pytest.mark.usefixtures("models")


def picture(pixels):
    return captures.frame("face", pixels, "rgb")


def group(*persons):
    return np.hstack([face_pixels(person, 1)[40:210, 55:195] for person in persons])


@pytest.fixture
def staff(client, gallery):
    for person in range(3):
        assert outcome(client.enroll(f"p{person}", face(person), gallery=gallery)) == f"ENROLLED p{person}"
    return gallery


def test_identify_ranks_candidates_and_states_its_threshold(client, staff):
    decision = client.identify(face(1, 1), gallery=staff)
    assert outcome(decision) == "MATCH p1"
    assert decision.threshold == pytest.approx(3 + np.log10(3))
    assert [each.score for each in decision.candidates] == sorted(
        (c.score for c in decision.candidates), reverse=True
    )
    assert [each.trait for each in decision.candidates[0].traits] == ["face"]
    assert decision.calibration.name == "face-edgeface-xs-2"
    assert decision.calibration.extrapolated and not decision.calibration.provisional
    assert decision.liveness == Liveness.LIVENESS_NOT_CHECKED
    assert decision.box.x < 125 < decision.box.x + decision.box.width


def test_a_stranger_is_no_match(client, staff):
    decision = client.identify(face(9), gallery=staff)
    assert outcome(decision) == "NO_MATCH"
    assert not decision.calibration.extrapolated


def test_verify_and_compare_give_the_score_of_identify(client, staff):
    found = client.identify(face(1, 1), gallery=staff)
    verified, compared = (
        client.verify("p1", face(1, 1), gallery=staff),
        client.compare([face(1)], [face(1, 1)]),
    )
    assert (outcome(verified), outcome(compared), verified.threshold) == ("MATCH p1", "MATCH", 4)
    assert verified.score == compared.score == found.score
    assert outcome(client.verify("p0", face(1, 1), gallery=staff)) == "NO_MATCH"
    assert outcome(client.verify("p1", face(1, 1), gallery=staff, false_match_rate=1e-25)) == "NO_MATCH"


def test_strangers_in_a_group_photo_do_not_all_match(client, staff):
    found = client.identify_each(picture(group(7, 0, 8, 2, 9)), gallery=staff)
    left_to_right = [outcome(each) for each in sorted(found, key=lambda each: each.box.x)]
    assert left_to_right == ["NO_MATCH", "MATCH p0", "NO_MATCH", "MATCH p2", "NO_MATCH"]


def test_only_the_dominant_face_answers(client, staff):
    assert outcome(client.identify(picture(group(0, 8, 1)), gallery=staff)) == "NO_MATCH"
    assert outcome(client.identify(picture(group(7, 1, 8)), gallery=staff)) == "MATCH p1"


def test_enrollment_needs_a_dominant_face(client, gallery):
    assert outcome(client.enroll("two", picture(group(0, 1)), gallery=gallery)) == "UNUSABLE NO_DOMINANT_FACE"
    assert not list(client.list_subjects(gallery=gallery))


@pytest.mark.parametrize(
    "source", ["blank", "noise", "dot", "strip", "palmprint/polyu-hand", "iris/casia-interval"]
)
def test_a_faceless_picture_never_verifies(client, staff, source):
    drawn = {
        "blank": np.full((200, 200, 3), 128, np.uint8),
        "noise": np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8),
        "dot": np.zeros((1, 1, 3), np.uint8),
        "strip": np.zeros((2, 9000, 3), np.uint8),
    }
    capture = picture(drawn[source]) if source in drawn else captures.file("face", people(source)[0][0])
    for decision in (client.verify("p0", capture, gallery=staff), client.compare([capture], [capture])):
        assert outcome(decision) == "UNUSABLE NO_FACE"
        assert not decision.HasField("score") and not decision.candidates


def test_red_and_blue_are_the_same_on_every_path(client, staff):
    rgb = face_pixels(0, 1)
    paths = [
        face(0, 1),
        captures.file("face", saved(rgb)),
        picture(rgb),
        captures.frame("face", rgb[..., ::-1], "bgr"),
    ]
    scores = {client.verify("p0", capture, gallery=staff).score for capture in paths}
    assert len(scores) == 1
    itself, swapped = (client.compare([face(0, 1)], [picture(each)]).score for each in (rgb, rgb[..., ::-1]))
    assert itself - swapped > 0.1


@pytest.mark.parametrize(
    ("reason", "mild", "severe"),
    [
        (
            "TOO_SMALL",
            lambda p: cv2.resize(p, (90, 90), interpolation=3),
            lambda p: cv2.resize(p, (45, 45), interpolation=3),
        ),
        ("TOO_DARK", lambda p: p // 4, lambda p: p // 9),
        ("BLURRED", lambda p: cv2.GaussianBlur(p, (0, 0), 1.7), lambda p: cv2.GaussianBlur(p, (0, 0), 5.5)),
    ],
)
def test_a_poor_picture_gets_a_hint_and_a_worse_one_is_refused(client, staff, reason, mild, severe):
    clean, hinted = (
        client.identify(picture(p), gallery=staff) for p in (face_pixels(0), mild(face_pixels(0)))
    )
    assert outcome(hinted) == "MATCH p0"
    assert reason in [hint.reason_code for hint in hinted.captures[0].hints]
    assert hinted.captures[0].quality < clean.captures[0].quality and not clean.captures[0].hints
    assert outcome(client.identify(picture(severe(face_pixels(0))), gallery=staff)) == f"UNUSABLE {reason}"


def test_a_turned_face_gets_a_hint(client, staff):
    reports = [client.identify(face(person), gallery=staff).captures[0] for person in range(120)]
    turned = [each for each in reports if "TURNED" in [hint.reason_code for hint in each.hints]]
    assert 0 < len(turned) < 12


@pytest.mark.parametrize("framing", ["close-up", "far", "12 megapixels", "tilted"])
def test_faces_near_and_far(client, staff, framing):
    pixels = face_pixels(0, 1)
    framed = {
        "close-up": lambda: cv2.resize(pixels[70:190, 75:175], None, fx=8, fy=8),
        "far": lambda: cv2.copyMakeBorder(pixels, 900, 900, 1500, 1200, cv2.BORDER_CONSTANT),
        "12 megapixels": lambda: cv2.resize(pixels, (3464, 3464)),
        "tilted": lambda: cv2.warpAffine(pixels, cv2.getRotationMatrix2D((125, 125), 30, 1), (250, 250)),
    }[framing]()
    assert outcome(client.identify(captures.file("face", saved(framed, "JPEG")), gallery=staff)) == "MATCH p0"


def test_concurrent_calls_equal_serial_ones(server, client, staff):
    probes = [face(person, take) for person in range(12) for take in range(3)]
    serial = [client.identify(probe, gallery=staff) for probe in probes]
    with ThreadPoolExecutor(16) as pool:
        threaded = list(pool.map(lambda probe: client.identify(probe, gallery=staff), probes))

    async def gathered():
        async with AsyncClient(server.address, server.key) as concurrent:
            return await asyncio.gather(*(concurrent.identify(probe, gallery=staff) for probe in probes))

    for others in (threaded, asyncio.run(gathered())):
        assert list(map(outcome, others)) == list(map(outcome, serial))
        assert [each.score for each in others] == pytest.approx([each.score for each in serial], abs=1e-3)


def test_a_print_is_a_spoof_whatever_else_matches(client, gallery):
    live, printed = (sorted(sample(f"spoof/nuaa/{kind}").iterdir())[0] for kind in ("live", "print"))
    iris = captures.file("iris", people("iris/casia-interval")[0][0])
    client.enroll("holder", captures.file("face", printed), iris, gallery=gallery)
    assert outcome(client.identify(captures.file("face", printed), gallery=gallery)) == "MATCH holder"
    client.update_gallery(gallery, skip_liveness=False)
    spoof = client.verify("holder", captures.file("face", printed), iris, gallery=gallery)
    assert (outcome(spoof), spoof.liveness) == ("SPOOF NOT_LIVE", Liveness.LIVENESS_SPOOF)
    assert not spoof.candidates and not spoof.HasField("score")
    assert client.identify(captures.file("face", live), gallery=gallery).liveness == Liveness.LIVENESS_LIVE
    assert client.identify(iris, gallery=gallery).liveness == Liveness.LIVENESS_NOT_CHECKED


def test_liveness_is_on_by_default(client):
    assert not client.get_gallery().skip_liveness
