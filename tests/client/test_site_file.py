"""A site's file, as people type it."""

import re
import subprocess
import sys

import pytest

from biomux_client.addresses import host_of
from biomux_client.sensor.home_assistant import Topics, discovery
from biomux_client.sensor.site import Mqtt, Site, Source, Webhook
from biomux_client.sensor.site_file import SiteError, read_site
from tests.shared import ROOT

PAGE = (ROOT / "docs/sensors.md").read_text()
GOOD = """\
api_key = "bmx_hunter2"
servers = [
    "one:50051",
    "two:50051",
]

[sources.front-door]
url = "rtsp://guard:hunter2@camera/main"
window_seconds = 3

[[webhooks]]
url = "https://doors/open?token=hunter2"
secret = "whsec_hunter2hunter2hunter2hunter2hunter2A"
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.delenv("BIOMUX_API_KEY", raising=False)

    def read_text(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return read_site(tmp_path / "site.toml")

    return read_text


@pytest.mark.parametrize(
    ("typed", "instead", "complaint"),
    [
        (
            "window_seconds",
            "windw_seconds",
            "line 9: sources.front-door.windw_seconds: .*mean window_seconds",
        ),
        ("= 3", "= 300", "line 9: .*less than or equal to 60"),
        ("= 3", "= true", "line 9: .*write a number"),
        ("= 3", "=\N{NO-BREAK SPACE}3", "line 9, column.*NO-BREAK SPACE"),
        (
            '"rtsp://guard:hunter2@camera/main"',
            "“rtsp://guard:hunter2@camera/main”",
            "line 8, .*QUOTATION MARK",
        ),
        ("window_seconds = 3", 'gallery = "Staff"', "line 9: .*lower-case"),
        ("= 3", "= 3,5", "line 9, column"),
        ('"two:50051"', '"two"', "line 2: servers: write host:port"),
        ("rtsp://", "rtps://", "line 8: .*must start with rtsp://"),
        (":hunter2@", ":hunter2/x@", "line 8: .*%2F"),
        (":hunter2@", ":12#hunter2@", "line 8: .*%23"),
        (":hunter2@", ":12/hunter2@", "line 8: .*%2F"),
        (":hunter2@", ":a@b?hunter2@", "line 8: .*%3F"),
        ('url = "rtsp', 'camera = "rtsp', "line 8: .*network camera as url"),
        ('url = "rtsp', '# url = "rtsp', "line 7: .*a url, a camera or a microphone"),
        ("window_seconds = 3", "camera = 0", "line 7: .*not both"),
        ("window_seconds = 3", "metrics_port = 9465", "line 9: .*above the first"),
        ("front-door", '"front/door"', "line 7: .*without / "),
        ("[[webhooks]]", "[webhooks]", "line 11: .*two brackets"),
        ("whsec_hunter2hunter2", "whsec_", "line 13: webhooks.secret: .*base64"),
        ("secret =", "# secret =", "line 11: webhooks.secret: it is required"),
        ('api_key = "bmx_hunter2"', "", "api_key: set it, or BIOMUX_API_KEY"),
        ("api_key", 'tls_ca = "lost.pem"\napi_key', "line 1: tls_ca: .*lost.pem is not a file"),
        ("api_key", 'tls_ca = "site.toml"\napi_key', "line 1: tls_ca: .*no PEM"),
    ],
)
def test_a_fault_is_named_with_its_line_and_without_a_password(read, typed, instead, complaint):
    with pytest.raises(SiteError, match=complaint) as caught:
        read(GOOD.replace(typed, instead))
    assert "hunter2" not in str(caught.value)


def test_other_spellings_read_the_same(read):
    assert read(GOOD.replace("window_seconds", "Window-Seconds").replace("\n", "\r\n"), "utf-8-sig") == read(
        GOOD
    )
    with pytest.raises(SiteError, match="line 1: save the file as UTF-8"):
        read(GOOD, "utf-16")


def test_a_name_in_any_script_gives_ids_that_home_assistant_takes(read):
    (name,) = read(GOOD.replace("front-door", '"Главный вход"')).sources
    found = discovery(Topics("biomux", "bureau é"), "homeassistant", name)
    assert found and all(re.fullmatch(r"[\w/-]+", topic, re.ASCII) for topic in found)


def test_the_command_refuses_a_bad_file_and_shows_no_secret_of_a_good_one(tmp_path):
    def check(text):
        (tmp_path / "site.toml").write_text(text)
        command = [sys.executable, "-m", "biomux_client.sensor", "site.toml", "--check"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    good, bad = check(GOOD), check(GOOD + "colour = 1")
    assert good.returncode == 0 and "front-door" in good.stdout and "hunter2" not in good.stdout
    assert bad.returncode == 2 and bad.stderr.startswith("Error: site.toml, line 14")


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://u:hunter2@cam:554/a",
        "rtsp://u:x@hunter2@cam/a",
        "rtsp://u:hunter2/x@cam/a",
        "rtsp://hunter2:12/x@cam/a",
        "http://cam/shot?pwd=x@hunter2",
        "rtsp://cam/user=u&password=hunter2",
        "rtsp://u:hunter2",
    ],
)
def test_no_form_of_address_shows_its_password(address):
    assert "hunter2" not in host_of(address)


def test_the_manual_lists_every_setting_and_its_examples_load(read):
    names = [name for table in (Site, Source, Mqtt, Webhook) for name in table.model_fields]
    assert [name for name in names if not re.search(rf"`\[*{name}[`.\]]", PAGE)] == []
    first, *additions = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    site = read("\n".join([first, *additions]).replace("whsec_...", "whsec_" + "A" * 32))
    assert site.mqtt and site.webhooks and len(site.sources) > 1
