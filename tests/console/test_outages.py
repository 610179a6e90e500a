"""The console over TLS, on two workers and PostgreSQL, while that server is busy, hangs and restarts."""

import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks import services
from biomux.serving.subprocess_server import running_server
from biomux_client import Client
from tests.admin_cli import LIGHT
from tests.console.desk import hung
from tests.harness import drawn
from tests.security.test_credentials import certificate

NAMES = [f"person-{number}" for number in range(3)]
MANY = [f"staff-{number:02}" for number in range(52)]
BUSY = {
    "code": 429,
    "status": "RESOURCE_EXHAUSTED",
    "message": "Too busy.",
    "details": [{"reason": "QUEUE_FULL"}],
}


class Site:
    """It starts again at the same address."""

    def __init__(self, folder, database_url):
        cert, key = certificate(folder, "server")
        self._folder, self._running = folder / "data", ExitStack()
        self._settings = {"tls_cert": cert, "tls_key": key, "database_url": database_url, "workers": 2}

    def start(self):
        self.server = self._running.enter_context(
            running_server(self._folder, watch_seconds=1, **self._settings, **LIGHT)
        )
        self.client = self._running.enter_context(
            Client(self.server.address, self.server.key, tls_ca=self._settings["tls_cert"])
        )
        self._settings["console_port"] = urlsplit(self.server.console).port

    def stop(self):
        self._running.close()


@pytest.fixture(scope="module")
def site(postgres_server, tmp_path_factory):
    running = Site(tmp_path_factory.mktemp("site"), services.new_database(postgres_server))
    running.start()
    try:
        for person, name in enumerate(NAMES):
            running.client.enroll(name, drawn(person), drawn(person, 1))
        yield running
    finally:
        running.stop()


def refuse(desk, path):
    desk.page.route(re.compile(path), lambda route: route.fulfill(status=429, json={"error": BUSY}))


def test_health_explains_its_rates_and_warns_while_the_server_is_busy_or_hung(desk, site):
    figures, rates = desk.page.locator(".figures"), desk.page.locator(".rates")
    desk.page.clock.install()
    desk.sign_in(site.server)
    assert desk.page.url.startswith("https://")
    expect(desk.page.get_by_text("face and voice off")).to_be_visible()
    desk.go_to("Health")
    desk.skip_until(rates, "Iris0%312")
    expect(figures).to_contain_text("ServerReadySubjects3")
    expect(rates).to_contain_text(
        re.compile(r"Last updated \d+ seconds? ago. The newest trial is from \d+ (second|minute)")
    )
    expect(rates).to_contain_text("The equal error rate (EER) is")
    expect(desk.page.locator("figcaption")).to_contain_text("The dot is the EER.")
    expect(desk.page.locator(".det polyline").first).to_have_attribute("points", re.compile(r"^[\d., ]+$"))
    expect(desk.page.locator("tr", has_text="Enroll").locator("td").nth(1)).to_have_text("3")
    desk.check_looks("health")
    desk.type("Measured on", "Confirmed")
    expect(rates).to_have_text("No trials yet.")

    refuse(desk, "/health")
    desk.skip_until(figures, "ServerBusy")
    expect(desk.page.locator(".warning")).to_contain_text("Too busy. The last answer came at")
    desk.page.unroute_all()
    desk.skip_until(figures, "ServerReady")
    with hung(site.server):
        desk.skip_until(figures, "ServerNot answering")
        expect(rates).to_be_hidden()
    desk.skip_until(figures, "ServerReady")


def test_a_reload_while_the_server_is_busy_keeps_the_sign_in(desk, site):
    desk.page.clock.install()
    desk.sign_in(site.server, at="subjects")
    refuse(desk, "/v1/")
    desk.page.reload()
    expect(desk.outage).to_have_text("Too busy. Trying again…")
    desk.page.unroute_all()
    desk.skip_until(desk.page.locator("#screen"), NAMES[-1], seconds=2)
    expect(desk.outage).to_be_empty()
    desk.type("Search", "n-1")
    expect(desk.rows.locator("a")).to_have_text(["person-1"])


def test_subjects_events_and_a_search_outlast_a_restart(desk, site):
    site.client.create_gallery("staff")
    for name in ["other", *MANY]:
        site.client.enroll(name, drawn(9), gallery="staff")
    events, search = (desk.new_tab() for _ in range(2))
    events.sign_in(site.server, at="events")
    search.sign_in(site.server)
    desk.sign_in(site.server, at="subjects")
    desk.type("Gallery", "staff")
    expect(desk.rows).to_have_count(50)
    expect(events.page.get_by_text("Live", exact=True)).to_be_visible()
    site.client.identify(drawn(0, 2), source="before")
    expect(events.rows).to_have_count(1)

    site.stop()
    desk.type("Search", "staff-\n")
    search.identify({"eye.png": drawn(1, 2)})
    expect(desk.outage).to_contain_text("Trying again…")
    expect(desk.button("Show more")).to_be_hidden()
    expect(events.page.get_by_text("Not live")).to_be_visible()
    expect(search.verdict).to_have_text("No answerThe server can't be reached.")

    site.start()
    site.client.identify(drawn(0, 2), source="after")
    desk.press("Show more")
    expect(desk.rows.locator("a")).to_have_text(MANY)
    expect(desk.outage).to_be_empty()
    expect(events.rows.locator("> :last-child bdi")).to_have_text(["after", "before"])
    search.press("Identify")
    expect(search.verdict).to_contain_text("Matchperson-1")
