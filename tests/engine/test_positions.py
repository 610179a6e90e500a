"""Fingers and eyes are named from a list, add up as evidence, and must not contradict one another."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy.special import log_ndtr

from benchmarks.embedded import embedded_in
from benchmarks.registry.hands import LEFT, RIGHT, people, prints
from biomux.engine.matching.shortlist import shortlist
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.requests import Capture, Enrollee, Query
from biomux.evidence.positions import CORRELATION, joint_scores
from biomux.sdk import EYES, FINGERS_AND_SLAPS, NO_POSITIONS, PALMS, Template
from biomux.storage.values import Policy
from biomux_client import captures
from biomux_plugins.fingerprint import FingerprintExtractor
from biomux_plugins.fusion import LikelihoodRatioFuser
from tests.admin_cli import tried
from tests.harness import drawn, face, outcome, refused
from tests.shared import captures as sample
from tests.storage.replica import replica

SPELLINGS = [
    (
        FINGERS_AND_SLAPS,
        "right-index",
        ["2", "02", "Right IndexFinger", "rightIndex", "INDEX_RIGHT", "R index", "RIndex"],
    ),
    (
        FINGERS_AND_SLAPS,
        "right-index",
        [" right forefinger", "right\N{NO-BREAK SPACE}index", "index (R)", "R.Index", "rightindex"],
    ),
    (FINGERS_AND_SLAPS, "left-little", ["10", "L pinky", "Left LittleFinger", "left hand, small finger"]),
    (FINGERS_AND_SLAPS, "left-thumb", ["6", "12", "plain left thumb", "Left Thumb"]),
    (FINGERS_AND_SLAPS, "right-slap", ["13", "slap R", "right four fingers"]),
    (FINGERS_AND_SLAPS, "", ["", "0", "UNKNOWN", " "]),
    (FINGERS_AND_SLAPS, None, ["index", "left", "16", "left right index", "20", "правый"]),
    (EYES, "left", ["2", "L", "leftEye", "Left Iris"]),
    (PALMS, "right", ["21", "right palm", "R"]),
    (NO_POSITIONS, None, ["front", "1"]),
]


@pytest.mark.parametrize(("listed", "name", "texts"), SPELLINGS)
def test_spellings(listed, name, texts):
    assert [listed.read(text) for text in texts] == [name] * len(texts)


@pytest.mark.parametrize("count", [2, 4, 10])
def test_the_sum_keeps_the_rate_for_strangers_whose_fingers_go_together(count):
    random = np.random.default_rng(count)
    shared, own = random.normal(size=200_000), random.normal(size=(count, 200_000))
    scores = -log_ndtr(np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own) / np.log(10)
    assert all(0.4 < np.mean(joint_scores(scores) >= level) * 10**level < 2 for level in (1, 2, 3, 4))
    assert (
        100 < joint_scores(np.full((10, 1), 30.0))[0] < 300 < joint_scores(np.full((10, 1), 99.0))[0] < np.inf
    )


@pytest.fixture
def hands(client, gallery):
    sample("fingerprint/minex")
    ada, ben = list(people())[:2]
    assert client.enroll("ada", *prints(ada, RIGHT + LEFT, 0), gallery=gallery).created
    return ada, ben


def relabelled(probes, positions):
    return [
        captures.file(each.trait, each.file, position=at, dpi=each.dpi)
        for each, at in zip(probes, positions, strict=True)
    ]


def test_fingers_add_up_but_one_finger_counts_once_and_a_mixed_hand_is_no_match(client, gallery, hands):
    ada, ben = hands
    decision = client.identify(*prints(ada, RIGHT), gallery=gallery, explain=True)
    alone = {each.position: each.score for each in decision.candidates[0].traits[0].positions}
    assert list(alone) == ["right-index", "right-middle", "right-ring", "right-little"]
    assert outcome(decision) == "MATCH ada" and decision.score > 1.5 * max(alone.values())
    mixed = client.verify("ada", *prints(ada, RIGHT[:1]), *prints(ben, RIGHT[1:]), gallery=gallery)
    assert outcome(mixed) == "NO_MATCH CAPTURES_CONTRADICT" and "right-middle" in mixed.reason
    assert "index" not in mixed.reason
    reference, probe = (relabelled(prints(ada, RIGHT[:1] * 4, take), RIGHT) for take in (0, 1))
    assert client.compare(reference, probe).score <= alone["right-index"] + 0.01


def test_a_hint_excuses_no_strangers_finger_but_a_junk_print_or_one_of_eight_is_pardoned(client, gallery):
    sample("fingerprint/minex")

    def verified(person, fingers, stranger="", borrowed=()):
        own = prints(person, [each for each in fingers if each not in borrowed])
        return outcome(client.verify(person, *own, *prints(stranger or person, borrowed), gallery=gallery))

    for person in ("017", "031"):
        client.enroll(person, *prints(person, RIGHT + LEFT, 0), gallery=gallery)
    assert verified("017", LEFT, "019", ["10"]) == "NO_MATCH CAPTURES_CONTRADICT"  # which has a hint
    assert verified("017", RIGHT + LEFT, "019", ["02"]) == "MATCH 017"
    assert verified("017", RIGHT + LEFT, "019", ["02", "03"]) == "NO_MATCH CAPTURES_CONTRADICT"
    assert verified("031", LEFT) == "MATCH 031"  # though the ring finger is a smear that scores 0


def test_the_search_lists_a_mate_whom_each_finger_ranks_only_fairly():
    random, subjects = np.random.default_rng(0), 100_000
    cosines = random.normal(size=(4, subjects))
    cosines[:, 0] = 2.0, 0, 1.3, 1.3

    def nearest(_, position, count):
        order = np.argsort(-cosines[int(position)])[:count]
        return order, cosines[int(position), order]

    extractor, pipeline = FingerprintExtractor(None), Mock(gallery=Mock(subject_count=subjects))
    pipeline.required_curves.return_value, pipeline.fuser = extractor.curves, LikelihoodRatioFuser()
    index = Mock(spaces=lambda: {extractor.space: Mock(nearest=nearest)}, subjects=lambda _, numbers: numbers)
    probe = [TemplateSet(extractor, str(at), [Template(np.ones(2), 0.5)]) for at in range(4)]
    assert 0 in shortlist(pipeline, index, probe, 1)


def test_a_second_face_or_an_iris_that_contradicts_is_no_match(client, gallery, models):
    client.enroll("ada", face(0), drawn(1, 0, "left"), gallery=gallery)
    for probe in ([face(0, 1), face(1)], [face(1), drawn(1, 1, "L")], [face(0), drawn(2, 0, "left")]):
        assert outcome(client.verify("ada", *probe, gallery=gallery)).startswith("NO_MATCH")
    assert (
        outcome(client.identify(face(1), drawn(1, 1, "L"), gallery=gallery)) == "NO_MATCH CAPTURES_CONTRADICT"
    )
    for other_eye in (drawn(2), drawn(2, 0, "right")):
        assert (
            outcome(client.identify(face(0, 1), drawn(1, 1, "left"), other_eye, gallery=gallery))
            == "MATCH ada"
        )


def test_neither_another_spelling_nor_swapped_hands_hide_a_duplicate(client, gallery, hands):
    ada, _ = hands
    swapped = relabelled(prints(ada, RIGHT), LEFT)
    for probe in (relabelled(prints(ada, RIGHT[:1]), ["R Index"]), swapped):
        known = client.enroll("again", *probe, gallery=gallery, unless_known=True)
        assert outcome(known) == "ALREADY_KNOWN ada" and len(known.candidates[0].traits[0].positions) == len(
            probe
        )
    assert (
        tried(
            client.enroll, "again", *swapped, gallery=gallery, unless_known=True, false_positive_rate=1e-200
        )
        == "ENROLLED again"
    )
    pairs = [
        (each.subject, each.candidate.subject)
        for page in client.find_duplicates(gallery=gallery)
        for each in page.duplicates
    ]
    assert pairs == [("ada", "again"), ("again", "ada")]
    merged = client.merge_subjects("ada", "again", gallery=gallery)
    assert [each.position.partition("-")[0] for each in merged.templates[8:]] == ["right"] * 4


def test_neither_a_reversed_slap_nor_borrowed_fingers_hide_a_duplicate(client, gallery, hands):
    ada, ben = hands
    borrowed = prints(ada, RIGHT[1:2]) + prints(ben, (RIGHT[0], *RIGHT[2:], *LEFT))
    for probe in (relabelled(prints(ada, RIGHT), LEFT[::-1]), borrowed):
        assert (
            tried(client.enroll, "again", *probe, gallery=gallery, unless_known=True) == "ALREADY_KNOWN ada"
        )
    client.enroll("mixed", *borrowed, gallery=gallery)
    with refused("FAILED_PRECONDITION", "SUBJECTS_DISAGREE"):
        client.merge_subjects("ada", "mixed", gallery=gallery)


def test_a_merge_swaps_only_the_trait_whose_sides_were_swapped(client, gallery, hands, models):
    ada, _ = hands
    client.enroll("ada", drawn(1, 0, "left"), face(0), gallery=gallery)
    client.enroll("again", drawn(1, 1, "right"), *prints(ada, RIGHT[:2]), gallery=gallery)
    merged = client.merge_subjects("ada", "again", gallery=gallery)
    assert [each.position for each in merged.templates[10:]] == ["left", "right-index", "right-middle"]
    with_a_strangers_face = client.verify("ada", *prints(ada, RIGHT + LEFT), face(1), gallery=gallery)
    assert outcome(with_a_strangers_face) == "NO_MATCH CAPTURES_CONTRADICT"


def test_a_position_off_the_list_is_an_error_and_an_unenrolled_one_is_unusable(client, gallery):
    assert outcome(client.identify(drawn(1), gallery=gallery)) == "NO_MATCH NOBODY_ENROLLED"
    client.enroll("ada", drawn(1, 0, "2"), gallery=gallery)
    assert outcome(client.identify(drawn(1, 1, "right"), gallery=gallery)) == "UNUSABLE NOTHING_TO_COMPARE"
    with refused("INVALID_ARGUMENT", "UNKNOWN_POSITION") as caught:
        client.identify(drawn(1, 1, "third"), gallery=gallery)
    assert "right, left" in caught.value.message


@pytest.mark.parametrize("search", ["memory", "redis"])
def test_positions_that_were_stored_as_free_text_still_match(tmp_path, request, search):
    def capture(person, take, position):
        return Capture("iris", drawn(person, take).file, position)

    def ends(session, *sent):
        for each in sent:
            session.feed(each)
        return session.finish()[0]

    settings = request.getfixturevalue("on_cluster") if search == "redis" else {}
    with embedded_in(tmp_path, **settings) as (engine, store, _):
        engine.galleries.create("default", Policy())
        ends(engine.enrollment(Enrollee("ada")), capture(1, 0, "left"), capture(2, 0, "right"))
        texts = {"left": "left-eye", "right": "the-good-one"}
        store.subjects.save(
            "default", "ada", lambda _, held: [e._replace(position=texts[e.position]) for e in held]
        )
    with replica(tmp_path, **settings) as release:  # which indexes them as they are
        release.indexes.refresh()
    with embedded_in(tmp_path, **settings) as (engine, store, _):
        for person, position in ((1, "L"), (2, "right"), (2, "")):
            assert ends(engine.recognition(Query(1e-3)), capture(person, 1, position)).subject == "ada"
        ends(engine.enrollment(Enrollee("ada", replace=True)), capture(1, 2, ""))
        entries = engine.subjects.get("default", "ada").subject.entries
        assert [(e.position, e.former_position) for e in entries] == [
            ("left", ""),
            ("", "the-good-one"),
            ("", ""),
        ]
