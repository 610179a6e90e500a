"""The console says which traits were checked for liveness."""

from playwright.sync_api import expect

from biomux_client import captures
from tests.console.test_pages import drop, press, sign_in
from tests.harness import drawn, people


def test_a_live_face_does_not_vouch_for_an_iris(page, models, server, client, gallery):
    first, *_, last = people("face/vidtimit")[0]
    client.update_gallery(gallery, skip_liveness=False)
    client.enroll("a", captures.file("face", first), drawn(1), gallery=gallery)
    sign_in(page, server, gallery)
    drop(page, photo=last.read_bytes(), iris=drawn(1, 1).file)
    press(page, "Identify")
    expect(page.locator("#verdict")).to_contain_text("liveness: face live, iris not checked", timeout=20_000)
