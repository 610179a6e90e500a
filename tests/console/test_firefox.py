"""The main flow in Firefox. Playwright drives only its own build of it, so Selenium does."""

import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from benchmarks.services import tool
from tests.harness import drawn
from tests.shared import require

PATIENCE_SECONDS = 90


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program and tool("geckodriver"), "Firefox and geckodriver (run .ci/install-tools)")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("media.navigator.streams.fake", True)
    options.set_preference("media.navigator.permission.disabled", True)
    options.set_preference("network.dns.disabled", True)  # it has no business with any host but the test's
    with webdriver.Firefox(options, webdriver.FirefoxService(tool("geckodriver"))) as browser:
        yield browser


def test_enroll_identify_watch_and_delete(firefox, models, server, client, gallery, tmp_path):
    wait = WebDriverWait(firefox, PATIENCE_SECONDS, 0.1, [StaleElementReferenceException])

    def see(selector, text=""):
        def found(_):
            nodes = firefox.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in nodes if text in each.get_property("textContent")), None)

        return wait.until(found, f"{selector} never showed {text!r}")

    def press(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    def go_to(page):
        see("nav a", page).send_keys(Keys.ENTER)
        see("h1", page)

    def add(person, take):
        (path := tmp_path / f"iris-{person}-{take}.png").write_bytes(drawn(person, take).file)
        see("input[type=file]").send_keys(str(path))
        see(".tiles", path.name)

    firefox.get(f"{server.console}#enroll")
    see("input:focus")
    press(client.create_api_key(gallery, "integrator", galleries=[gallery]).secret, Keys.ENTER)
    see("h1", "Enroll")
    add(1, 0)
    press("1001", Keys.TAB, "Zoë", Keys.ENTER)
    see(".verdict", "EnrolledZoë")

    go_to("Identify")
    see("button", "Start camera").send_keys(Keys.ENTER)
    see(".hint", "No face")
    press(Keys.ENTER)
    for person, answer in ((1, "MatchZoë"), (2, "No match")):
        add(person, 1)
        press(Keys.ENTER)
        see(".verdict", answer)

    go_to("Events")
    see(".event", "No match")
    client.identify(drawn(1, 2), gallery=gallery, source="side door")
    see(".event:first-child", "Zoë1001Identify at side door")

    go_to("Subjects")
    see(".list button", "Delete").send_keys(Keys.ENTER)
    see("dialog[open]")
    press(Keys.TAB, Keys.ENTER)
    see("#news", "Deleted Zoë (1001)")
    assert client.get_gallery(gallery).subject_count == 0
