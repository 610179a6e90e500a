"""Ids that must be new, single templates, and the review of doubtful pairs."""

from biomux_client import captures
from tests.admin_cli import cli, client_as, tried
from tests.harness import drawn, face, outcome, refused


def test_nobody_slips_in_under_a_taken_id(client, gallery, models):
    first = {"gallery": gallery, "expect": "new", "request_id": "1"}
    assert [client.enroll("ada", face(0), drawn(1, 0, "left"), **first).created for _ in range(2)] == [
        True
    ] * 2
    stranger = captures.file("face", face(1).file, position="front")
    assert tried(client.enroll, "ada", stranger, gallery=gallery) == "UNKNOWN_POSITION"
    for capture in (face(1), drawn(2), drawn(2, 0, "L")):
        refusal = client.enroll("ada", capture, gallery=gallery)
        assert outcome(refusal) == "UNUSABLE CAPTURES_DISAGREE" and "id is taken" in refusal.reason
    with refused("ALREADY_EXISTS", "SUBJECT_EXISTS"):
        client.enroll("ada", drawn(2, 0, "right"), gallery=gallery, expect="new", replace=True)
    with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
        client.enroll("ben", drawn(2), gallery=gallery, expect="existing")
    added = [
        client.enroll("ada", drawn(1, 1), gallery=gallery, expect="existing", request_id="2")
        for _ in range(2)
    ]
    assert [(outcome(each), each.created) for each in added] == [("ENROLLED ada", False)] * 2


def test_naming_a_position_is_no_way_around_a_template_without_one(client, gallery):
    client.enroll("ada", drawn(1), gallery=gallery)
    other_eye = drawn(2, 0, "right")
    assert tried(client.enroll, "ada", other_eye, gallery=gallery) == "UNUSABLE CAPTURES_DISAGREE"
    assert tried(client.enroll, "ada", other_eye, drawn(1, 1, "left"), gallery=gallery) == "ENROLLED ada"
    client.enroll("ben", drawn(3), gallery=gallery)
    assert tried(client.enroll, "ben", drawn(4, 0, "L"), gallery=gallery, expect="existing") == "ENROLLED ben"


def test_one_template_is_erased_alone(server, client, gallery):
    client.update_gallery(gallery, expire_days=30)
    client.enroll("ada", drawn(1, 0, "left"), drawn(2, 0, "right"), gallery=gallery)
    before = client.get_subject("ada", gallery=gallery)
    left, right = before.templates
    assert left.id in cli(server.data_dir, "templates", "ada", "--gallery", gallery).out
    assert abs(left.create_time.seconds - before.create_time.seconds) <= 1
    assert outcome(client.identify(drawn(1, 1), gallery=gallery)) == "MATCH ada"
    for _ in range(2):
        after = client.delete_template("ada", left.id, gallery=gallery, request_id="1")
    assert (list(after.templates), after.expire_time) == ([right], before.expire_time)
    assert [client.identify(drawn(eye, 1), gallery=gallery).subject for eye in (1, 2)] == ["", "ada"]
    with refused("NOT_FOUND", "TEMPLATE_NOT_FOUND"):
        client.delete_template("ada", left.id, gallery=gallery)
    printed = cli(server.data_dir, "delete", "ada", "--template", right.id, "--gallery", gallery, "--json")
    assert printed.json["error"]["reason"] == "LAST_TEMPLATE"


def test_a_bad_capture_is_left_out_only_on_request_and_is_named(client, gallery):
    sent = drawn(1, 0, "left"), captures.file("iris", b"smudge", position="R")
    assert client.enroll("ada", *sent, gallery=gallery).reason.startswith("Right iris: ")
    enrolled = client.enroll("ada", *sent, gallery=gallery, skip_unusable=True)
    assert outcome(enrolled) == "ENROLLED ada"
    assert [(each.position, each.hints[0].reason_code) for each in enrolled.left_out] == [
        ("right", "UNDECODABLE")
    ]
    assert (
        outcome(client.enroll("ben", sent[1], gallery=gallery, skip_unusable=True)) == "UNUSABLE UNDECODABLE"
    )


def test_a_match_says_when_another_subject_passes_too(server, client, gallery):
    for name, person, take in (("ada", 1, 0), ("ada again", 1, 1), ("ben", 2, 0)):
        client.enroll(name, drawn(person, take), gallery=gallery)
    with client_as(server, "sensor") as door:
        found = [door.identify(drawn(person, 2), gallery=gallery, max_candidates=0) for person in (1, 2)]
    assert [(each.subject[:3], each.ambiguous) for each in found] == [("ada", True), ("ben", False)]


def test_doubtful_pairs_wait_until_they_are_merged_or_told_apart(server, client, gallery, tmp_path):
    def waiting(name=gallery, **options):
        return [
            (each.subject, each.candidate.subject)
            for each in client.list_reviews(gallery=name, page_size=1, **options)
        ]

    def duplicates():
        return [each for page in client.find_duplicates(gallery=gallery) for each in page.duplicates]

    for name, take in (("ada", 0), ("ada 2", 1)):
        assert not client.enroll(name, drawn(1, take, "left"), gallery=gallery).in_review
    assert duplicates() and not waiting()
    client.update_gallery(gallery, review_rate=0.001)
    assert duplicates() and waiting() == [("ada 2", "ada")]
    assert not client.enroll("ben", drawn(2), gallery=gallery).in_review
    strictly = {"unless_known": True, "false_positive_rate": 1e-100, "request_id": "1"}
    for _ in range(2):
        twin = client.enroll("twin", drawn(2, 1, "left"), gallery=gallery, **strictly)
        assert (outcome(twin), twin.in_review, twin.candidates[0].subject) == ("ENROLLED twin", True, "ben")
    assert waiting() == [("ada 2", "ada"), ("twin", "ben")]
    assert next(client.list_reviews(gallery=gallery)).candidate.traits[0].positions[0].score > 6

    assert cli(server.data_dir, "different", "ben", "twin", "--gallery", gallery).status == 0
    client.merge_subjects("ada", "ada 2", gallery=gallery)
    assert not duplicates() and not waiting()
    assert not client.enroll("twin", drawn(2, 2, "left"), gallery=gallery, unless_known=True).candidates
    client.enroll("twin 2", drawn(2, 3, "left"), gallery=gallery)
    client.merge_subjects("twin 2", "twin", gallery=gallery)
    assert (waiting(), waiting(different=True)) == ([], [("twin 2", "ben")])

    with refused("FAILED_PRECONDITION", "SUBJECTS_DISAGREE"):
        client.merge_subjects("ben", "twin 2", gallery=gallery)

    client.enroll("ada 3", drawn(1, 2, "left"), gallery=gallery)
    cli(server.data_dir, "export", tmp_path / "copy", "--gallery", gallery)
    cli(server.data_dir, "restore", tmp_path / "copy", "--gallery", copy := f"{gallery}-copy")
    assert "twin 2" in cli(server.data_dir, "reviews", "--different", "--gallery", copy).out
    assert waiting(copy) == [("ada 3", "ada")]
    client.delete_subject("ben", gallery=copy)
    assert not waiting(copy, different=True)
    client.delete_gallery(copy, force=True)
