"""Standard records and slaps, through the client and the command line."""

import shutil

from benchmarks.registry import card
from biomux.media.records import read_record
from biomux_client import captures
from tests.admin_cli import cli
from tests.harness import outcome, people
from tests.shared import SHARED
from tests.shared import captures as sample


def positions(client, gallery, subject):
    return [(each.trait, each.position) for each in client.get_subject(subject, gallery=gallery).templates]


def test_the_fingers_of_a_slap_match_their_own_rolled_prints(client):
    sample("formats/nist")
    found = card.measure(client)
    client.delete_gallery(card.GALLERY, force=True)
    # The right little finger's flat print is mostly its tip, which the rolled one lacks. It scores about 3.5.
    assert found["fingers"] == 8 and {name for name, score in found["scores"].items() if score < 4} <= {
        "right-little"
    }


def test_a_folder_of_records_is_imported_with_every_view(server, client, gallery, tmp_path):
    shutil.copyfile(sample("formats/nist/type-4-tpcard.an2"), tmp_path / "card.an2")
    shutil.copyfile(sample("formats/fingerprint/fmr.ansi2004"), tmp_path / "three.ansi2004")
    shutil.copyfile(sample("formats/nist/type-8-sig-fax.an2"), tmp_path / "signature.an2")
    printed = cli(server.data_dir, "import", tmp_path, "--trait", "record", "--gallery", gallery, "--json")
    assert [each["reason_code"] for each in printed.json["refused"]] == ["NOTHING_IN_RECORD"]
    assert [len(set(positions(client, gallery, name))) for name in ("card", "three")] == [10, 3]
    found = cli(
        server.data_dir, "identify", "--record", tmp_path / "card.an2", "--gallery", gallery, "--explain"
    )
    assert found.out.startswith("MATCH card") and "left-little: score" in found.out
    for written in client.export_records("three", "ansi-378", gallery=gallery):
        assert [view.position for view in read_record(written.file).views] == [written.position]


def test_what_a_call_leaves_out_of_a_record_is_reported(client, gallery):
    mixed = sample("formats/nist/type-10-14-17-piv-index-iris.an2")
    enrolled = client.enroll("a", captures.file("fingerprint", mixed), gallery=gallery)
    assert outcome(enrolled) == "ENROLLED a" and {trait for trait, _ in positions(client, gallery, "a")} == {
        "fingerprint"
    }
    assert {"face", "iris"} <= {each.trait for each in enrolled.left_out}
    assert (
        outcome(client.identify(captures.file("record", mixed.read_bytes()[:500]), gallery=gallery))
        == "UNUSABLE BAD_RECORD"
    )


def test_iso_pictures_match_as_their_trait_or_as_a_record(client, models):
    finger = sample("fingerprint/crossmatch/012-3/1.png")
    for trait, reference, file, position in (
        ("fingerprint", finger, "finger-19794-4.iso", "right-index"),
        ("face", people("face/vidtimit")[0][0], "face-19794-5.iso", ""),
    ):
        for sent_as in (trait, "record"):
            decision = client.compare(
                [captures.file(trait, reference)], [captures.file(sent_as, SHARED / "cases" / file)]
            )
            assert (outcome(decision), decision.captures[-1].position) == ("MATCH", position)
