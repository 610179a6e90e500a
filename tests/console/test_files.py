"""Identify, Enroll and Compare with dropped files, in Chromium."""

import re

import numpy as np
from playwright.sync_api import expect

from biomux_client import captures
from tests import shared
from tests.console.desk import MARKUP
from tests.harness import drawn, face, outcome, people, saved, voice

AT_A_SENSOR = re.compile("camera|sensor")


def eye(person, take=0):
    return {f"iris-{person}-{take}.png": drawn(person, take)}


def traits_of(client, gallery, subject):
    return sorted(
        (each.trait, each.position) for each in client.get_subject(subject, gallery=gallery).templates
    )


def test_typing_enrolls_someone_and_the_next_file_is_the_next_persons(desk, server, client, gallery):
    desk.sign_in(server, gallery, "enroll")
    desk.drop({"iris-left.png": drawn(1)})
    expect(desk.field("Subject")).to_be_focused()
    desk.write(f"{MARKUP}\tZoë 山田")
    expect(desk.field("Position of iris-left.png")).to_have_value("left")
    desk.tab_to(desk.field("Position of iris-left.png"))
    desk.write("Right")
    desk.check_looks("enroll")
    desk.tab_to(desk.button("Enroll"))
    desk.keys.press("Enter")
    expect(desk.verdict).to_contain_text(f"EnrolledZoë 山田Id: {MARKUP}")
    assert traits_of(client, gallery, MARKUP) == [("iris", "right")]

    desk.go_to("Identify")
    desk.identify(eye(1, 1))
    expect(desk.verdict).to_contain_text(f"MatchZoë 山田Id: {MARKUP}")
    expect(desk.page.locator(".meter > :first-child")).to_have_text(["Iris", "All evidence"])
    desk.unfold("Closest subjects")
    desk.unfold("Who was it really?")
    desk.press("Confirm")
    expect(desk.page.get_by_text("gain 1 trial.")).to_be_visible()
    desk.check_looks("identify")

    desk.drop(eye(2))
    expect(desk.tiles).to_have_count(1)
    expect(desk.verdict).to_contain_text("Ready")
    desk.keys.press("Enter")
    expect(desk.verdict).to_contain_text("No match")
    expect(desk.page.get_by_text("gain 1 trial.")).to_have_count(0)


def test_a_replacement_leaves_a_clean_form_and_so_does_signing_out(desk, server, client, gallery):
    client.enroll("old", drawn(1), gallery=gallery)
    key = client.create_api_key(gallery, "integrator", galleries=[gallery]).secret
    desk.sign_in(server, at="enroll", key=key)
    desk.drop(eye(2))
    desk.write("old\n")
    desk.press("Replace")
    expect(desk.verdict).to_contain_text("Updatedold")
    expect(desk.field("Subject")).to_be_empty()
    expect(desk.tiles).to_have_count(0)

    desk.drop(eye(3))
    desk.write("old\n")
    expect(desk.verdict).to_contain_text("already exists")
    desk.keys.press("Enter")  # on "Use another id"
    desk.write("visitor\tGuest\n")
    expect(desk.verdict).to_contain_text("EnrolledGuest")
    assert [outcome(client.identify(drawn(n, 1), gallery=gallery)) for n in (1, 2, 3)] == [
        "NO_MATCH",
        "MATCH old",
        "MATCH visitor",
    ]

    desk.drop(eye(3, 1))
    desk.write("again\n")
    expect(desk.verdict).to_contain_text("Already enrolled asGuest (visitor)")
    desk.press("Sign out")
    assert "again" not in desk.page.content() and desk.page.evaluate("sessionStorage.length") == 0
    desk.give_key(key)
    desk.go_to("Enroll")
    expect(desk.field("Subject")).to_be_empty()
    expect(desk.tiles).to_have_count(0)


def test_a_face_is_added_to_an_id_that_has_only_irises_only_on_request(desk, models, server, client, gallery):
    client.enroll("1001", drawn(1), gallery=gallery, attributes={"name": "Holder"})
    desk.sign_in(server, gallery, "enroll")
    desk.drop({"photo.jpg": face(0)})
    desk.write("1001\n")
    expect(desk.verdict).to_contain_text("This id already existsAdd to Holder (1001)?")
    expect(desk.verdict).not_to_contain_text("Their name")
    desk.type("Name", "Guest\n")
    expect(desk.verdict).to_contain_text("Their name will become Guest.")
    desk.type("Name", "\n")
    expect(desk.button("Add to them")).to_be_visible()
    desk.check_looks("taken")
    assert traits_of(client, gallery, "1001") == [("iris", "")]
    desk.press("Add to them")
    expect(desk.verdict).to_contain_text("Updated1001")
    assert traits_of(client, gallery, "1001") == [("face", ""), ("iris", "")]


def test_a_slow_reply_is_dropped_or_said_to_be_stored(desk, server, client, gallery):
    client.enroll("one", drawn(1), gallery=gallery)
    desk.sign_in(server, gallery)
    with desk.page.expect_event("requestfailed"), desk.slow(":identify") as sent:
        desk.identify(eye(1, 1))
        sent()
        desk.press("Clear")
        desk.drop(eye(2))
    expect(desk.verdict).to_contain_text("Ready")
    desk.keys.press("Enter")
    expect(desk.verdict).to_contain_text("No match")

    desk.go_to("Enroll")
    for person, walk_away in ((2, lambda: desk.press("Clear")), (3, lambda: desk.drop(eye(9)))):
        with desk.slow(":enroll") as sent:
            desk.drop(eye(person))
            desk.write(f"late-{person}\n")
            sent()
            walk_away()
        expect(desk.news).to_contain_text(
            f"late-{person} in {gallery} had already been sent, and was stored."
        )
        expect(desk.verdict).to_contain_text("Ready")
        expect(desk.field("Subject")).to_be_empty()
    assert client.get_gallery(gallery).subject_count == 3


def test_a_photo_that_is_taken_for_a_spoof_has_a_way_on(desk, models, server, client, gallery):
    client.update_gallery(gallery, skip_liveness=False)
    photo = next(
        each for each in map(face, range(60)) if "SPOOF" in outcome(client.identify(each, gallery=gallery))
    )
    client.enroll("pictured", photo, gallery=gallery)
    desk.sign_in(server, gallery)
    desk.identify({"photo.jpg": photo})
    expect(desk.page.locator(".result")).to_contain_text("an ordinary photo can fail that check")
    expect(desk.button("Use the camera")).to_be_visible()
    desk.check_looks("spoof")
    desk.follow("Gallery settings")
    desk.tick("Check that faces are live")
    desk.press("Save")
    expect(desk.rows).to_contain_text(["No liveness check"])
    desk.go_to("Identify")
    desk.identify({"photo.jpg": photo})
    expect(desk.verdict).to_contain_text("Matchpictured")


def test_a_live_face_does_not_vouch_for_an_iris(desk, models, server, client, gallery):
    first, *_, last = people("face/vidtimit")[0]
    client.update_gallery(gallery, skip_liveness=False)
    client.enroll("a", captures.file("face", first), drawn(1), gallery=gallery)
    desk.sign_in(server, gallery)
    desk.identify({"photo": last.read_bytes()} | eye(1, 1))
    expect(desk.verdict).to_contain_text("liveness: face live, iris not checked")
    expect(desk.page.locator(".meter > :first-child")).to_have_text(["Face", "Iris", "All evidence"])
    expect(desk.page.locator(".tiles rect")).to_have_count(1)


def test_a_large_file_or_a_folder_is_refused_by_name_before_anything_is_sent(desk, server, gallery, tmp_path):
    (folder := tmp_path / "holiday").mkdir()
    (folder / "a.png").write_bytes(drawn(1).file)
    sized = [desk.saved(name, b"") for name in ("scan.tif", "empty.jpg", "one.wav", "two.wav")]
    for path, size in zip(sized, (60_000_000, 0, 30 << 20, 30 << 20), strict=True):
        with path.open("wb") as file:
            file.truncate(size)
    desk.sign_in(server, gallery)
    sent = []
    desk.page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    desk.drop([folder, *sized])
    expect(desk.page.locator(".tray [role=alert] p")).to_have_text(
        [
            "“holiday” is a folder. Open it, and drop one person's files.",
            "“scan.tif” has 57.3 MiB. The limit is 48 MiB for all files together.",
            "“empty.jpg” is empty.",
            "“two.wav” has 30 MiB. The limit is 48 MiB for all files together.",
        ]
    )
    expect(desk.tiles).to_have_count(1)
    assert sent == []


def test_a_files_trait_is_right_or_asked_for_and_its_advice_is_about_a_file(desk, models, server, gallery):
    desk.sign_in(server, gallery)
    desk.drop({"0001.png": drawn(1)})
    desk.keys.press("Enter")
    expect(desk.verdict).to_contain_text("Choose what “0001.png” shows.")
    expect(desk.field("Trait of 0001.png")).to_be_focused()
    desk.write("Fingerp")
    desk.press("Identify")
    expect(desk.verdict).to_contain_text("Unusable")
    expect(desk.page.locator(".note.bad")).to_contain_text("choose that trait")
    expect(desk.verdict).not_to_contain_text(AT_A_SENSOR)

    wsq = next(shared.captures("formats").rglob("*.wsq"))
    record = next(shared.captures("formats").rglob("*.an2"))
    files = {
        "b.jpg": (face(0), "face"),
        "Iris Novak.jpg": (face(1), "face"),
        "Iris.jpg": (face(2), "face"),
        "face.wsq": (wsq.read_bytes(), "fingerprint"),
        "card.dat": (record.read_bytes(), "record"),
        "call.flac": (voice(0), "voice"),
        "Iris Novak.png": (saved(np.full((200, 200, 3), 128, np.uint8)), ""),
    }
    desk.drop({name: content for name, (content, _) in files.items()})
    expect(desk.page.get_by_text("Checking…")).to_have_count(0)
    assert {name: desk.field(f"Trait of {name}").input_value() for name in files} == {
        name: trait for name, (_, trait) in files.items()
    }
    desk.check_looks("traits")
    for name in list(files)[:-1]:
        desk.press(f"Remove {name}")
    desk.type("Trait of Iris Novak.png", "Face")
    desk.press("Identify")
    expect(desk.verdict).to_contain_text("No face was found.")
    for part in (desk.verdict, desk.tiles):
        expect(part).not_to_contain_text(AT_A_SENSOR)


def test_a_voice_alone_is_unconfirmed_until_another_trait_is_added(desk, models, server, client, gallery):
    client.enroll("speaker", voice(0), drawn(1), gallery=gallery)
    desk.sign_in(server, gallery)
    desk.identify({"call.flac": voice(0, 1)})
    expect(desk.verdict).to_contain_text("Not confirmedThe voice alone is not enough.")
    expect(desk.verdict).not_to_contain_text("Nobody")
    expect(desk.page.locator(".meter.warn")).to_have_count(2)
    expect(desk.page.locator(".meter.good")).to_have_count(0)
    with desk.page.expect_file_chooser() as chooser:
        desk.press("Add a file of this person")
    chooser.value.set_files(desk.saved("iris.png", drawn(1, 1)))
    expect(desk.tiles).to_have_count(2)
    desk.keys.press("Enter")
    expect(desk.verdict).to_contain_text("Matchspeaker")


def test_two_files_are_compared(desk, models, server):
    known, checked = (f"fieldset:has(legend:text('{side}')) .tray" for side in ("Known", "To check"))
    desk.sign_in(server, at="compare")
    desk.drop(eye(1), on=known)
    expect(desk.button("Compare")).to_be_disabled()
    for person, answer in ((1, "MatchThe same person"), (2, "No matchNot shown to be the same person")):
        desk.drop(eye(person, 1), on=checked)
        expect(desk.verdict).to_contain_text("Ready")
        desk.press("Compare")
        expect(desk.verdict).to_contain_text(answer)
    desk.check_looks("compare")

    desk.drop({"iris.png": b"not a picture"}, on=known)
    desk.press("Compare")
    expect(desk.page.locator(known).locator(".note.bad")).to_be_visible()
    expect(desk.page.locator(checked).locator(".note")).to_be_empty()

    for side in (known, checked):
        desk.drop({"photo.jpg": face(0)}, on=side)
    desk.tick("The one to check must be live")
    desk.press("Compare")
    expect(desk.verdict).to_contain_text("Spoof")
