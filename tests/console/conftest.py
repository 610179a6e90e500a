import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.desk import DESK, Desk
from tests.shared import require

PATIENCE_MILLISECONDS = 90_000
OFFLINE = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()


@pytest.fixture(scope="module")
def sensors(tmp_path_factory):
    """Chromium plays camera.mjpeg and microphone.wav from here, and reads them anew at each start."""
    return tmp_path_factory.mktemp("sensors")


@pytest.fixture(scope="module")  # Playwright holds an event loop, which would be in other modules' way
def browser(sensors):
    require(shutil.which("chromium"), "Chromium (run .ci/install-tools)")
    fakes = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={sensors / 'camera.mjpeg'}",
        f"--use-file-for-fake-audio-capture={sensors / 'microphone.wav'}",
    ]
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE + fakes)


@pytest.fixture
def desk(browser, tmp_path):
    """Fails the test if the page throws, breaks its own policy, or asks another site for anything."""
    faults, asked = [], []
    with browser.new_context(viewport=DESK, reduced_motion="reduce", ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
        yield Desk(context.new_page(), tmp_path)
    assert faults == []
    assert [url for url in asked if not url.startswith(asked[0].partition("#")[0])] == []
