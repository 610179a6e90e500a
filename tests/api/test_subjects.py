"""Galleries and subjects. The captures are synthetic, so these run without the samples."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from biomux_client import captures
from tests.harness import drawn, outcome, refused


def ids(client, gallery, **options):
    return [subject.id for subject in client.list_subjects(gallery=gallery, **options)]


def test_a_subject_gains_templates_and_is_erased(client, gallery):
    client.enroll("a", drawn(1), gallery=gallery)
    client.enroll("a", drawn(1, 1), drawn(1, 1), drawn(1), gallery=gallery)
    subject = client.get_subject("a", gallery=gallery)
    assert subject.name == f"galleries/{gallery}/subjects/a"
    assert [template.trait for template in subject.templates] == ["iris", "iris"]
    assert outcome(client.identify(drawn(1, 2), gallery=gallery)) == "MATCH a"
    client.delete_subject("a", gallery=gallery)
    assert outcome(client.identify(drawn(1, 2), gallery=gallery)) == "NO_MATCH NOBODY_ENROLLED"
    assert client.get_gallery(gallery).subject_count == 0
    for call in (
        client.get_subject,
        client.delete_subject,
        lambda name, **g: client.verify(name, drawn(1), **g),
    ):
        with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
            call("a", gallery=gallery)


def test_captures_that_disagree_are_not_enrolled(client, gallery):
    assert outcome(client.enroll("a", drawn(1), drawn(2), gallery=gallery)) == "UNUSABLE CAPTURES_DISAGREE"
    assert (
        outcome(client.enroll("a", drawn(1, 0, "left"), drawn(2, 0, "right"), gallery=gallery))
        == "ENROLLED a"
    )
    assert outcome(client.enroll("a", drawn(3, 0, "left"), gallery=gallery)) == "UNUSABLE CAPTURES_DISAGREE"
    assert outcome(client.enroll("a", drawn(3, 0, "left"), gallery=gallery, replace=True)) == "ENROLLED a"
    found = [outcome(client.identify(drawn(person, 1), gallery=gallery)) for person in (1, 2, 3)]
    assert found == ["NO_MATCH", "MATCH a", "MATCH a"]


@pytest.mark.parametrize("data", [b"", b"not a picture", b"\xff\xd8\xff\xe0 cut short"])
def test_one_unusable_capture_stores_nothing(client, gallery, data):
    result = client.enroll("a", drawn(1), captures.file("iris", data), gallery=gallery)
    assert outcome(result) == "UNUSABLE UNDECODABLE" and result.reason
    assert client.get_gallery(gallery).revision == 0


def test_pages_skip_and_repeat_nobody(client, gallery):
    names = [f"s{number:02}" for number in range(11)]
    for name in reversed(names):
        client.enroll(name, drawn(1), gallery=gallery)
    listed = client.list_subjects(gallery=gallery, page_size=4)
    first_page = [next(listed).id for _ in range(4)]
    client.delete_subject("s00", gallery=gallery)
    assert first_page + [subject.id for subject in listed] == names
    assert ids(client, gallery, page_size=5) == names[1:]


@pytest.mark.parametrize(
    "name", ["山田", "Zoë", "a/subjects/b", "'; DROP TABLE subjects; --", "=1+1", "../up", "50%_", "007"]
)
def test_an_id_stays_text(client, gallery, name):
    client.enroll(unicodedata.normalize("NFD", name), drawn(1), gallery=gallery)
    assert ids(client, gallery) == [name] == [client.identify(drawn(1, 1), gallery=gallery).subject]
    client.delete_subject(name, gallery=gallery)


@pytest.mark.parametrize("name", ["", " a", "a\n", "a\0b", "x" * 257])
def test_a_bad_id_is_an_error(client, gallery, name):
    with refused("INVALID_ARGUMENT", "BAD_ARGUMENT"):
        client.enroll(name, drawn(1), gallery=gallery)


def test_a_retried_write_is_applied_once(client, gallery):
    client.enroll("a", drawn(1), gallery=gallery, request_id="first")
    assert outcome(client.enroll("a", drawn(1, 1), gallery=gallery, request_id="first")) == "ENROLLED a"
    assert client.get_gallery(gallery).revision == 1
    client.delete_subject("a", gallery=gallery, request_id="second")
    for name in "ab":
        with refused("INVALID_ARGUMENT", "REQUEST_ID_REUSED"):
            client.enroll(name, drawn(1), gallery=gallery, request_id="first")
    assert ids(client, gallery) == []
    client.enroll("a", drawn(1), gallery=gallery)
    client.delete_subject("a", gallery=gallery, request_id="second")
    assert ids(client, gallery) == ["a"]


def test_simultaneous_enrollments_of_one_person_meet(client, gallery):
    takes = [drawn(1, take) for take in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = list(
            pool.map(lambda n: client.enroll(f"n{n}", takes[n], gallery=gallery, unless_known=True), range(6))
        )
    (winner,) = ids(client, gallery)
    assert sorted(map(outcome, results)) == [f"ALREADY_KNOWN {winner}"] * 5 + [f"ENROLLED {winner}"]


def test_galleries_are_apart_and_not_erased_by_accident(client, gallery):
    client.create_gallery("other")
    client.enroll("a", drawn(1), gallery="other")
    assert outcome(client.identify(drawn(1, 1), gallery=gallery)) == "NO_MATCH NOBODY_ENROLLED"
    assert {"galleries/default", "galleries/other"} <= {
        each.name for each in client.list_galleries(page_size=1)
    }
    with refused("ALREADY_EXISTS", "GALLERY_EXISTS"):
        client.create_gallery("other")
    with refused("FAILED_PRECONDITION", "GALLERY_NOT_EMPTY"):
        client.delete_gallery("other")
    client.delete_gallery("other", force=True)
    with refused("NOT_FOUND", "GALLERY_NOT_FOUND"):
        client.identify(drawn(1, 1), gallery="other")
    client.create_gallery("other")
    assert outcome(client.identify(drawn(1, 1), gallery="other")) == "NO_MATCH NOBODY_ENROLLED"


def test_an_update_changes_only_what_is_named(client, gallery):
    client.update_gallery(gallery, required_traits=["iris"])
    updated = client.update_gallery(gallery, skip_liveness=False)
    assert (updated.skip_liveness, list(updated.required_traits)) == (False, ["iris"])
    with refused("INVALID_ARGUMENT", "BAD_MASK"):
        client.update_gallery(gallery, bundle="x")
    with refused("FAILED_PRECONDITION", "UNKNOWN_FUSER"):
        client.update_gallery(gallery, fuser="vote")


@pytest.mark.parametrize(
    ("reason", "sent", "options"),
    [
        ("UNKNOWN_TRAIT", [captures.file("aura", b"x")], {}),
        ("BAD_CAPTURE_COUNT", [], {}),
        ("WRONG_MEDIUM", [captures.audio(b"\0\0", 8000, trait="iris")], {}),
        ("BAD_CAPTURE", [captures.Capture(trait="iris")], {}),
        ("BAD_CAPTURE", [captures.Capture(trait="iris", frame={"width": 1, "height": 1, "data": b"x"})], {}),
        (
            "BAD_FRAME",
            [captures.Capture(trait="iris", frame={"width": 2**31, "height": 2**31, "layout": 2})],
            {},
        ),
        ("BAD_ARGUMENT", [captures.file("iris", b"x", dpi=float("nan"))], {}),
        *(
            ("BAD_ARGUMENT", [captures.file("iris", b"x")], {"false_positive_rate": r})
            for r in (0, 1, 4, float("nan"))
        ),
    ],
)
def test_a_bad_request_is_a_precise_error(client, gallery, reason, sent, options):
    with refused("INVALID_ARGUMENT", reason):
        client.identify(*sent, gallery=gallery, **options)
