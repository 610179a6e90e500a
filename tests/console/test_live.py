"""Identify and Enroll at the camera and the microphone, in Chromium."""

import base64
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from biomux_client import sources
from tests import shared
from tests.console.desk import hung
from tests.harness import face, people, saved

EMPTY_ROOM = saved(np.full((250, 250, 3), 128, np.uint8), "JPEG")
# Chromium's own fake camera plays a film by the clock. This one shows what the test chooses, when it chooses.
CAMERA = """
    window.camera = {};
    navigator.mediaDevices.getUserMedia = async () => {
        const canvas = Object.assign(document.createElement("canvas"), {width: 250, height: 250});
        setInterval(() => camera.picture && canvas.getContext("2d").drawImage(camera.picture, 0, 0), 100);
        const media = canvas.captureStream();
        [camera.track] = media.getTracks();
        return media;
    };
    WebSocket = class extends WebSocket {
        constructor(address) {
            camera.socket = super(address);
        }
    };
"""
NOTE_VERDICTS = """node => {
    window.verdicts = [];
    new MutationObserver(() => verdicts.push(node.firstChild.textContent)).observe(node, {childList: true});
}"""


@pytest.fixture
def show(desk):
    """Puts a picture in front of the camera."""
    desk.page.add_init_script(CAMERA)
    script = """async data => {
        camera.picture = await createImageBitmap(new Blob([Uint8Array.from(atob(data), c => c.charCodeAt(0))]));
    }"""
    return lambda picture: desk.page.evaluate(script, base64.b64encode(picture).decode())


def film(sensors, clip):
    frames = sources.recording(shared.captures(f"video/grid/{clip}.mpg"), audio=None)
    (sensors / "camera.mjpeg").write_bytes(b"".join(frame.file for frame in frames))


def speak(sensors):
    with wave.open(str(sensors / "microphone.wav"), "wb") as sound:
        sound.setparams((1, 2, sources.SAMPLE_RATE, 0, "NONE", ""))
        for chunk in sources.recording(people("voice/librispeech", 8)[0][0], video=None):
            sound.writeframes(chunk.audio.data)


def test_enroll_and_identify_by_camera_and_microphone(desk, sensors, models, server, client, gallery):
    film(sensors, "bbaf2n")
    speak(sensors)
    client.update_gallery(gallery, allow_voice_alone=True)
    desk.sign_in(server, gallery, "enroll")
    desk.tick("Microphone")
    desk.type("Subject", "talker\n")
    expect(desk.page.locator(".viewfinder rect")).to_be_visible()
    expect(desk.page.locator(".meters")).to_contain_text("s of speech")
    desk.press("Enroll")
    expect(desk.verdict).to_contain_text("Enrolledtalker")
    assert {each.trait for each in client.get_subject("talker", gallery=gallery).templates} == {
        "face",
        "voice",
    }

    film(sensors, "bbaf3s")
    desk.go_to("Identify")
    for start, trait in (("Start camera", "Face"), ("Start microphone", "Voice")):
        desk.press(start)
        expect(desk.verdict).to_contain_text("Matchtalker")
        expect(desk.page.locator(".meter.good").first).to_contain_text(trait)
        desk.press("Stop")
        expect(desk.verdict).to_contain_text("Ready")
        desk.tick("Camera")
        desk.tick("Microphone")


def test_the_verdict_is_about_whoever_is_in_view(desk, show, models, server, client, gallery):
    client.enroll("member", face(0), gallery=gallery)
    desk.sign_in(server, gallery)
    desk.verdict.evaluate(NOTE_VERDICTS)
    show(face(1).file)
    desk.press("Start camera")
    desk.page.wait_for_function("() => verdicts.includes('Looking')")
    show(face(0, 1).file)
    expect(desk.page.locator(".recent li", has_text="No match").first).to_be_visible()
    expect(desk.verdict).to_contain_text("Matchmember")
    verdicts = desk.page.evaluate("verdicts")
    assert "No match" not in verdicts[verdicts.index("Match") :]
    desk.check_looks("live")

    show(EMPTY_ROOM)
    expect(desk.verdict).to_contain_text("Waiting for someone")
    expect(desk.page.locator(".meters")).to_be_hidden()
    show(face(0, 1).file)
    expect(desk.verdict).to_contain_text("Matchmember")
    with hung(server):
        expect(desk.verdict).to_contain_text("PausedThe server is not answering.")
    expect(desk.verdict).to_contain_text("Matchmember")

    desk.page.evaluate("verdicts.length = 0, camera.socket.close()")
    desk.page.wait_for_function("() => verdicts.includes('Paused') && verdicts.at(-1) === 'Match'")

    desk.page.evaluate("camera.track.stop(), camera.track.dispatchEvent(new Event('ended'))")
    expect(desk.verdict).to_have_text("StoppedThe camera was disconnected. Check it, and start again.")
    expect(desk.button("Start camera")).to_be_focused()


def test_cancel_stores_nothing_or_says_that_it_came_too_late(desk, show, models, server, client, gallery):
    desk.sign_in(server, gallery, "enroll")
    show(EMPTY_ROOM)
    desk.write("early\n")
    expect(desk.page.locator(".hint")).to_contain_text("No face")
    expect(desk.button("Enroll")).to_be_disabled()
    show(face(0).file)
    expect(desk.button("Enroll")).to_be_enabled()
    desk.check_looks("capturing")
    show(EMPTY_ROOM)
    expect(desk.button("Enroll")).to_be_disabled()  # or whoever had passed by would be stored
    show(face(0).file)
    expect(desk.button("Enroll")).to_be_enabled()
    desk.press("Cancel")
    assert desk.page.evaluate("camera.track.readyState") == "ended"

    desk.type("Subject", "late\n")
    expect(desk.button("Enroll")).to_be_enabled()
    with hung(server):
        desk.write("\n\t\n")  # Enroll, then Cancel
        expect(desk.field("Subject")).to_be_empty()
    expect(desk.news).to_contain_text(f"late in {gallery} had already been sent, and was stored.")
    assert [each.id for each in client.list_subjects(gallery=gallery)] == ["late"]

    desk.type("Subject", "left\n")
    expect(desk.page.locator(".viewfinder rect")).to_be_visible()
    desk.go_to("Subjects")
    assert desk.page.evaluate("camera.track.readyState") == "ended"
