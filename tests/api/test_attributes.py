"""Attributes, a subject's own expiry, and searches of some subjects or of several galleries."""

import math
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from biomux_client import captures
from tests.admin_cli import bytes_in, cli, client_as, on_both
from tests.harness import drawn, eventually, face, outcome, refused
from tests.shared import captures as sample

ADA = {"name": "Ada Königsmarck", "Department": "R&D"}


@pytest.fixture
def visitors(client):
    client.create_gallery(name := uuid.uuid4().hex, skip_liveness=True)
    yield name
    client.delete_gallery(name, force=True)


def test_attributes_are_kept_through_every_change_and_stored_encrypted(server, client, gallery, tmp_path):
    def held(name=gallery):
        return dict(client.get_subject("ada", gallery=name).attributes)

    until = datetime.now(UTC).replace(microsecond=0) + timedelta(days=3)
    client.enroll("ada", drawn(1), gallery=gallery, attributes=ADA, expire_time=until)
    client.enroll("ada", drawn(1, 1), gallery=gallery)
    client.delete_template("ada", client.get_subject("ada", gallery=gallery).templates[0].id, gallery=gallery)
    client.enroll("ada", drawn(1, 2), gallery=gallery, replace=True)
    assert outcome(client.enroll("ada", drawn(2), gallery=gallery, attributes={"name": "Eve"})).startswith(
        "UNUSABLE"
    )
    assert held() == dict(client.identify(drawn(1), gallery=gallery).attributes) == ADA
    assert not client.identify(drawn(2), gallery=gallery).attributes
    assert not client.verify("ada", drawn(2), gallery=gallery).attributes
    assert "Königsmarck".encode() not in bytes_in(server.data_dir)

    assert cli(server.data_dir, "export", tmp_path / "file", "--gallery", gallery).status == 0
    copy = f"{gallery}-copy"
    assert cli(server.data_dir, "restore", tmp_path / "file", "--gallery", copy).status == 0
    assert held(copy) == ADA and client.get_subject("ada", gallery=copy).expire_time.ToDatetime(UTC) == until
    client.delete_gallery(copy, force=True)

    client.enroll("twin", drawn(1), gallery=gallery, attributes={"NAME": "A. K.", "floor": "2"})
    merged = client.merge_subjects("ada", "twin", gallery=gallery)
    assert dict(merged.attributes) == ADA | {"floor": "2"} and not merged.HasField("expire_time")
    client.update_subject("ada", gallery=gallery, attributes={"department": "Sales", "floor": ""})
    assert (
        held()
        == dict(client.verify("ada", drawn(1, 1), gallery=gallery).attributes)
        == {"name": ADA["name"], "department": "Sales"}
    )
    client.delete_subject("ada", gallery=gallery)
    client.enroll("ada", drawn(1), gallery=gallery)
    assert held() == {}


@pytest.mark.parametrize(
    "attributes",
    [
        {"a": "x" * 513},
        {"": "x"},
        {"a" * 65: "x"},
        {"a": "\0"},
        {"a": "1", "A": "2"},
        {str(n): "x" for n in range(33)},
    ],
)
def test_a_bad_attribute_stores_nothing(client, gallery, attributes):
    with refused("INVALID_ARGUMENT", "BAD_ATTRIBUTE"):
        client.enroll("ada", drawn(1), gallery=gallery, attributes=attributes)
    assert client.get_gallery(gallery).subject_count == 0


def test_updates_cannot_add_up_past_the_limit(client, gallery):
    client.enroll("ada", drawn(1), gallery=gallery, attributes={str(n): "x" for n in range(32)})
    with refused("INVALID_ARGUMENT", "BAD_ATTRIBUTE"):
        client.update_subject("ada", gallery=gallery, attributes={"more": "x"})


def test_a_sensor_sees_and_filters_by_only_what_its_gallery_allows(server, client, gallery):
    client.enroll("ada", drawn(1), gallery=gallery, attributes=ADA)

    def seen(sensor):
        *_, streamed = sensor.stream_identify([drawn(1, 1)], gallery=gallery)
        replies = (
            sensor.identify(drawn(1, 1), gallery=gallery),
            sensor.verify("ada", drawn(1, 1), gallery=gallery),
            streamed,
        )
        return [dict(each.attributes) for each in replies]

    with client_as(server, "sensor") as sensor:
        assert seen(sensor) == [{}] * 3
        client.update_gallery(gallery, sensor_attributes=["department"])
        assert seen(sensor) == [{"Department": "R&D"}] * 3
        assert sensor.identify(drawn(1, 1), gallery=gallery, where={"department": "r&d"}).subject == "ada"
        with refused("PERMISSION_DENIED", "ATTRIBUTE_NOT_ALLOWED"):
            sensor.identify(drawn(1, 1), gallery=gallery, where={"name": "guess"})


def test_a_filter_sets_who_is_searched_and_the_threshold_on_every_replica(replicas):
    with on_both(replicas) as (one, other, gallery):
        for person in range(6):
            one.enroll(
                str(person),
                drawn(person),
                gallery=gallery,
                attributes={"team": "Ärzte" if person < 2 else "b", "odd": str(person % 2)},
            )

        def search(person, **where):
            decision = other.identify(drawn(person, 1), gallery=gallery, where=where)
            return outcome(decision), round(10 ** (decision.threshold - 3))

        def listed(**where):
            return [each.id for each in other.list_subjects(gallery=gallery, where=where, page_size=1)]

        assert [search(1), search(1, team="ärzte"), search(1, team="b")] == [
            ("MATCH 1", 6),
            ("MATCH 1", 2),
            ("NO_MATCH", 4),
        ]
        assert search(1, team="none")[0] == "NO_MATCH NOBODY_ENROLLED"
        assert (listed(team="B"), listed(team="b", odd="1")) == (["2", "3", "4", "5"], ["3", "5"])
        one.update_subject("1", gallery=gallery, attributes={"team": "b"})
        one.delete_subject("5", gallery=gallery)
        assert (search(1, team="b", odd="1"), listed(team="b", odd="1")) == (("MATCH 1", 2), ["1", "3"])


def test_an_own_expiry_stands_in_for_the_gallerys(client, gallery):
    def left():
        return [each.id for each in client.list_subjects(gallery=gallery)]

    with refused("INVALID_ARGUMENT", "BAD_ARGUMENT"):
        client.enroll("late", drawn(1), gallery=gallery, expire_time=datetime.now() - timedelta(seconds=5))
    for name in ("brief", "long", "usual"):
        client.enroll(name, drawn(1), gallery=gallery)
    client.update_subject("long", gallery=gallery, expire_time=datetime.now() + timedelta(hours=1))
    client.update_subject("long", gallery=gallery, attributes={"a": "b"})
    client.update_subject("brief", gallery=gallery, expire_time=datetime.now() + timedelta(seconds=2))
    eventually(lambda: left() == ["long", "usual"])
    client.update_gallery(gallery, expire_days=1e-6)
    eventually(lambda: left() == ["long"])
    client.update_subject("long", gallery=gallery, expire_time=None)
    eventually(lambda: left() == [])


def test_several_galleries_share_one_threshold_and_keep_their_rules(
    server, client, gallery, visitors, tmp_path
):
    both = {"gallery": gallery, "more_galleries": [visitors, gallery]}
    assert outcome(client.identify(drawn(1), **both)) == "NO_MATCH NOBODY_ENROLLED"
    for person, place in ((1, visitors), (2, visitors), (3, visitors)):
        client.enroll(f"v{person}", drawn(person), gallery=place, attributes={"host": "ada"})
    assert outcome(client.identify(drawn(9), **both)) == "NO_MATCH"
    client.enroll("ada", drawn(4), gallery=gallery)
    *_, streamed = client.stream_identify([drawn(2, 1)], **both)
    for decision in (client.identify(drawn(2, 1), **both), streamed):
        assert (decision.subject, decision.gallery, dict(decision.attributes)) == (
            "v2",
            f"galleries/{visitors}",
            {"host": "ada"},
        )
        assert decision.threshold == pytest.approx(3 + math.log10(4), abs=1e-3) and not decision.ambiguous
        assert {each.gallery for each in decision.candidates} == {
            f"galleries/{gallery}",
            f"galleries/{visitors}",
        }
    (probe := tmp_path / "probe.png").write_bytes(drawn(2, 1).file)
    places = ["--gallery", gallery, "--gallery", visitors, "--where", "host=ada", "--source", "desk"]
    said = cli(server.data_dir, "identify", "--iris", probe, *places, "--json").json
    assert (said["subject"], said["source"], said["threshold"]) == (
        "v2",
        "desk",
        pytest.approx(3 + math.log10(3)),
    )
    client.enroll("v4", drawn(4, 2), gallery=visitors)
    assert client.identify(drawn(4, 1), **both).ambiguous

    client.update_gallery(visitors, required_traits=["fingerprint"])
    assert outcome(client.identify(drawn(2, 1), **both)) == "NO_MATCH REQUIRED_TRAIT_DISAGREES"
    assert outcome(client.identify(drawn(4, 1), **both)) == "MATCH ada"
    with client_as(server, "sensor", gallery) as door, refused("PERMISSION_DENIED", "GALLERY_NOT_ALLOWED"):
        door.identify(drawn(2, 1), **both)
    with refused("NOT_FOUND", "GALLERY_NOT_FOUND"):
        client.identify(drawn(4, 1), gallery=gallery, more_galleries=["nowhere"])


def test_liveness_is_checked_if_any_gallery_checks_it(client, gallery, visitors, models):
    client.enroll("ada", face(0), gallery=gallery)
    client.update_gallery(visitors, skip_liveness=False)
    printed = captures.file("face", min(sample("spoof/nuaa/print").iterdir()))
    assert outcome(client.identify(printed, gallery=gallery)) == "NO_MATCH"
    assert outcome(client.identify(printed, gallery=gallery, more_galleries=[visitors])) == "SPOOF NOT_LIVE"
