"""The console in Chromium."""

import base64
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from biomux.serving.subprocess_server import running_server
from biomux_client import sources
from tests import shared
from tests.admin_cli import LIGHT, cli, new_key
from tests.harness import drawn, face, people, saved

MARKUP = '<img src=x onerror="document.title=1"> & <b>100%</b>'
PHONE = {"width": 360, "height": 740}


def sign_in(page, server, gallery="default", at="identify", key=None):
    page.goto(f"{server.console}#{at}")
    page.get_by_label("API key").fill(key or server.key)
    page.keyboard.press("Enter")
    expect(page.locator("#session")).to_be_visible()
    if key:
        page.locator("#gallery-name").fill(gallery)
        page.keyboard.press("Enter")
    else:
        page.locator("#gallery").select_option(gallery)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go_to(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.locator("[aria-current]")).to_have_text(name)


def drop(page, **files):
    script = """files => {
        const dataTransfer = new DataTransfer();
        for (const [name, data] of Object.entries(files))
            dataTransfer.items.add(new File([Uint8Array.from(atob(data), c => c.charCodeAt(0))], name));
        document.querySelector("#drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, {name: base64.b64encode(data).decode() for name, data in files.items()})


def tab_to(page, target):
    for _ in range(30):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {target}")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def film(sensors, clip):
    frames = sources.recording(shared.captures(f"video/grid/{clip}.mpg"), audio=None)
    (sensors / "camera.mjpeg").write_bytes(b"".join(frame.file for frame in frames))


def speak(sensors):
    with wave.open(str(sensors / "microphone.wav"), "wb") as sound:
        sound.setparams((1, 2, sources.SAMPLE_RATE, 0, "NONE", ""))
        for chunk in sources.recording(people("voice/librispeech", 8)[0][0], video=None):
            sound.writeframes(chunk.audio.data)


def test_enroll_and_identify_by_camera_and_microphone(page, sensors, models, server, client, gallery):
    verdict = page.locator("#verdict")
    film(sensors, "bbaf2n")
    speak(sensors)
    client.update_gallery(gallery, allow_voice_alone=True)
    sign_in(page, server, gallery, "enroll")
    page.get_by_label("Subject", exact=True).press_sequentially("talker")
    page.get_by_label("Microphone").check()
    press(page, "Start")
    expect(page.locator("#stage rect")).to_be_visible()
    expect(page.locator("#meters")).to_contain_text("s of speech")
    press(page, "Enroll")
    expect(verdict).to_contain_text("Enrolledtalker")
    assert {each.trait for each in client.get_subject("talker", gallery=gallery).templates} == {
        "face",
        "voice",
    }

    film(sensors, "bbaf3s")
    go_to(page, "Identify")
    for camera, trait in ((True, "Face"), (False, "Voice")):
        page.get_by_role("checkbox", name="Camera").set_checked(camera)
        page.get_by_label("Microphone").set_checked(not camera)
        press(page, "Start")
        expect(verdict).to_contain_text("Matchtalker")
        expect(page.locator(".meter.good").first).to_contain_text(trait)
        press(page, "Stop")


def test_an_empty_view_gets_a_hint_and_leaving_turns_the_camera_off(page, sensors, models, server, gallery):
    (sensors / "camera.mjpeg").write_bytes(saved(np.full((240, 320, 3), 128, np.uint8), "JPEG") * 2)
    sign_in(page, server, gallery, "enroll")
    page.get_by_label("Subject", exact=True).fill("nobody")
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_contain_text("face")
    expect(page.get_by_role("button", name="Enroll")).to_be_disabled()
    track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    go_to(page, "Subjects")
    expect(page.locator("#count")).to_have_text("Nobody is enrolled yet.")
    assert track.evaluate("track => track.readyState") == "ended"


def test_dropped_files_show_each_traits_evidence(page, models, server, gallery):
    verdict = page.locator("#verdict")
    page.set_viewport_size(PHONE)
    sign_in(page, server, gallery, "enroll")
    page.get_by_label("Subject", exact=True).fill(MARKUP)
    drop(page, photo=face(0).file, iris=drawn(1).file, notes=b"not a picture")
    press(page, "Enroll")
    expect(verdict).to_contain_text("Not enrolled")
    expect(page.locator("#files li").last.locator(".bad")).not_to_be_empty()
    press(page, "Remove notes")
    press(page, "Enroll")
    expect(verdict.locator("h2")).to_have_text(MARKUP)
    drop(page, next=face(1).file)
    expect(page.locator("#files li")).to_have_count(1)

    go_to(page, "Identify")
    drop(page, photo=face(0, 1).file, iris=drawn(1, 1).file)
    press(page, "Identify")
    expect(verdict).to_contain_text(f"Match{MARKUP}")
    expect(page.locator(".meter > :first-child")).to_have_text(["Face", "Iris", "All evidence"])
    expect(page.locator("#files rect")).to_have_count(1)
    expect(page.locator("#candidates bdi")).to_have_text([MARKUP])
    press(page, "Confirm")
    expect(page.locator("#thanks")).to_contain_text("gain 1 trial.")
    assert fits(page)


def test_browse_search_and_delete_by_keyboard_on_a_phone(page, server, client, gallery):
    names = [MARKUP, "L" * 200, *(f"staff-{number:02}" for number in range(50))]
    for name in names:
        client.enroll(name, drawn(0), gallery=gallery)
    listed = page.locator("#people bdi")
    page.set_viewport_size(PHONE)
    sign_in(page, server, gallery)
    tab_to(page, page.get_by_role("link", name="Subjects"))
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("50 of 52 subjects")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(listed).to_have_text(names)
    assert fits(page)

    page.get_by_label("Search subjects").fill("0%</B")
    expect(listed).to_have_text([MARKUP])
    tab_to(page, page.get_by_role("button", name=f"Delete {MARKUP}"))
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")  # on "Keep"
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert client.get_subject(MARKUP, gallery=gallery)
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text("0 of 51 subjects")
    assert [each.id for each in client.list_subjects(gallery=gallery)] == names[1:]


def test_a_sensors_key_sees_no_scores_and_is_signed_out_once_revoked(page, server, client, gallery):
    client.enroll("one", drawn(1), gallery=gallery)
    sign_in(page, server, gallery, "subjects", new_key(server, "sensor", gallery, name=gallery))
    drop(page, iris=drawn(1, 1).file)
    press(page, "Identify")
    expect(page.locator("#verdict")).to_contain_text("Matchone")
    for hidden in ("#pages", "#meters", "#ranking", "#feedback"):
        expect(page.locator(hidden)).to_be_hidden()

    cli(server.data_dir, "keys", "revoke", gallery)
    new = new_key(server, "sensor")  # an unknown key makes the server read them all again
    page.request.post(f"{server.console}api/Identify", headers={"Authorization": f"Bearer {new}"})
    press(page, "Identify")
    expect(page.get_by_role("alert")).to_have_text("The API key is unknown or revoked.")
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


def test_health_shows_latency_and_the_curve_and_then_the_outage(page, tmp_path):
    page.set_viewport_size(PHONE)
    with running_server(tmp_path, watch_seconds=0.1, workers=2, **LIGHT) as server, server.client() as client:
        for person in range(3):
            client.enroll(f"person-{person}", drawn(person), drawn(person, 1))
        sign_in(page, server)
        expect(page.get_by_text("face and voice off")).to_be_visible()
        go_to(page, "Health")
        expect(page.locator("#figures")).to_contain_text("ServerReadySubjects3")
        expect(page.locator("#calls")).to_contain_text("Enroll3")
        expect(page.locator("#rates tr", has_text="Iris").locator("td")).to_have_text(
            ["Iris", "0%", "3", "12"]
        )
        expect(page.locator("#det polyline").first).to_be_visible()
        assert fits(page)
    expect(page.locator("#figures")).to_have_text("ServerUnreachable")
