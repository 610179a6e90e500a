"""The console's server, without a browser."""

import asyncio
import json
import socket
import ssl
import subprocess
import sys
import urllib.error
import urllib.request
from unittest.mock import AsyncMock

import aiohttp
import numpy as np
import pytest
from aiohttp.test_utils import make_mocked_request
from google.protobuf.json_format import MessageToDict
from prometheus_client import CollectorRegistry, Histogram

from biomux.api.http.origin_check import origin_check
from biomux.console import site
from biomux.console.status import latencies
from biomux.errors import Forbidden, NotConfigured
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings
from biomux.telemetry.accuracy import DET_POINTS, TrialSet
from tests.admin_cli import cli, new_key
from tests.harness import drawn, eventually
from tests.security.test_credentials import certificate
from tests.security.test_roles import ADMIN, INTEGRATOR, SENSOR


def fetch(server, path, body=None, key=None, tls=None, **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers["Authorization"] = f"Bearer {server.key if key is None else key}"
    try:
        return urllib.request.urlopen(
            urllib.request.Request(server.console + path, data, headers), context=tls
        )
    except urllib.error.HTTPError as refusal:
        return refusal


def reason(*arguments, **options):
    return json.load(fetch(*arguments, **options)).get("error", {}).get("reason")


def stream(server, rpc, *messages, key=None, abandon=False, **options):
    """The replies, to the end or, with `abandon`, to the first."""

    async def talk():
        async with (
            aiohttp.ClientSession() as web,
            web.ws_connect(f"{server.console}api/{rpc}", **options) as link,
        ):
            await link.send_str(f"Bearer {server.key if key is None else key}")
            for message in messages:
                await link.send_str(message and json.dumps(message))
            return [await link.receive_json()] if abandon else [reply.json() async for reply in link]

    return asyncio.run(talk())


def audited(server, *filters):
    """The one event."""
    return json.loads(eventually(lambda: cli(server.data_dir, "audit", "--json", *filters).out))


def test_every_call_has_the_role_that_it_has_over_grpc(server):
    def refusal(rpc, key):
        if rpc.startswith("Streaming"):
            return stream(server, rpc, "", key=key)[0]["error"]["reason"]
        return reason(server, f"api/{rpc}", b"?", key)  # so that nothing is done

    for role, allowed in {"sensor": SENSOR, "integrator": INTEGRATOR, "admin": ADMIN}.items():
        key = new_key(server, role)
        assert {rpc for rpc in ADMIN if refusal(rpc, key) != "ROLE_TOO_LOW"} == allowed
    assert {refusal(rpc, "bmx_wrong") for rpc in ADMIN} == {"KEY_INVALID"}


def test_health_is_for_those_who_may_read_the_gallery(server, gallery):
    keys = ["", new_key(server, "sensor"), *(new_key(server, "integrator", g) for g in ("other", gallery))]
    reasons = [reason(server, "health", {"name": f"galleries/{gallery}"}, key) for key in keys]
    assert reasons == ["KEY_MISSING", "ROLE_TOO_LOW", "GALLERY_NOT_ALLOWED", None]


def test_a_sensors_stream_is_redacted_and_audited(server, client, gallery):
    client.enroll("one", drawn(1), gallery=gallery)
    messages = (
        {"config": {"identify": {"gallery": f"galleries/{gallery}"}}},
        {"capture": MessageToDict(drawn(1, 1))},
    )
    full, redacted = (
        stream(server, "StreamingIdentify", *messages, key=key)
        for key in (server.key, new_key(server, "sensor", name=gallery))
    )
    assert full[-1]["decision"]["subject"] == redacted[-1]["decision"]["subject"] == "one"
    assert '"score"' in json.dumps(full)
    assert '"score"' not in json.dumps(redacted)
    logged = audited(server, "--actor", gallery)
    assert {"StreamingIdentify", "MATCH", "127.0.0.1", "one"} <= set(map(str, logged.values()))


def test_an_abandoned_enrollment_stores_nothing(server, client, gallery):
    config = {"config": {"enroll": {"gallery": f"galleries/{gallery}", "subject": "one"}}}
    stream(server, "StreamingEnroll", config, {"capture": MessageToDict(drawn(1))}, abandon=True)
    logged = audited(server, "--gallery", gallery, "--action", "StreamingEnroll")
    assert logged["outcome"] == "CANCELLED"
    assert list(client.list_subjects(gallery=gallery)) == []


def test_other_origins_and_hosts_are_refused(server):
    own = server.console.rstrip("/")
    assert reason(server, "api/GetGallery", {}, Origin=own) is None
    assert reason(server, "api/GetGallery", {}, Host="localhost:1", Origin="http://localhost:1") is None
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert reason(server, "api/GetGallery", {}, Origin=origin) == "ORIGIN_NOT_ALLOWED"
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            stream(server, "StreamingIdentify", origin=origin)
    for host in ("other.example", "localhost.other.example"):
        assert reason(server, "", Host=host, Origin=f"http://{host}") == "HOST_NOT_ALLOWED"


def test_the_names_in_the_certificate_are_the_consoles_own(tmp_path):
    words = "req -x509 -newkey ed25519 -nodes -subj /CN=x -addext subjectAltName=DNS:*.Door.example".split()
    cert = tmp_path / "cert"
    subprocess.run(["openssl", *words, "-out", cert, "-keyout", tmp_path / "key"], check=True)

    def passes(host):
        request = make_mocked_request("GET", "/", {"Host": host})
        return asyncio.run(origin_check(Settings(tls_cert=cert))(request, AsyncMock(return_value=True)))

    assert passes("a.door.example:8750")
    with pytest.raises(Forbidden):
        passes("door.example.other.example")


def test_only_the_pages_own_files_are_served(server):
    assert "default-src 'none'" in fetch(server, "").headers["Content-Security-Policy"]
    assert [fetch(server, path).status for path in ("main.js", "site.py", "..%2fsite.py")] == [200, 404, 404]


@pytest.mark.parametrize(
    ("rpc", "body", "expected"),
    [
        ("Identify", b"\xff", "BAD_JSON"),
        ("Identify", b'{"captures": 3}', "BAD_JSON"),
        ("Identify", b"{}", "BAD_CAPTURE_COUNT"),
        ("ListSubjects", b'{"idContains": "\\u0000"}', "BAD_ARGUMENT"),
        ("StreamingIdentify", b"{}", "NO_SUCH_RPC"),
        ("_get", b"{}", "NO_SUCH_RPC"),
    ],
)
def test_bad_requests_get_their_reasons(server, rpc, body, expected):
    assert reason(server, f"api/{rpc}", body) == expected


def test_a_search_takes_wildcards_as_text(client, gallery):
    for name in ("A_1", "ab1", "a_2"):
        client.enroll(name, drawn(0), gallery=gallery)
    found = client.list_subjects(gallery=gallery, id_contains="a_", page_size=1)
    assert [each.id for each in found] == ["A_1", "a_2"]


def test_mutual_tls_guards_the_console_too(tmp_path):
    own, door, stranger = (certificate(tmp_path, name) for name in ("server", "door", "stranger"))

    def tls(identity):
        context = ssl.create_default_context(cafile=own[0])
        if identity:
            context.load_cert_chain(*identity)
        return context

    settings = {"tls_cert": own[0], "tls_key": own[1], "tls_client_ca": door[0]}
    with running_server(tmp_path / "data", plugins="fusion", **settings) as server:
        assert reason(server, "api/GetGallery", {}, tls=tls(door), Origin=server.console.rstrip("/")) is None
        for identity in ((), stranger):
            with pytest.raises(OSError):
                fetch(server, "", tls=tls(identity))


def test_no_address_but_loopback_without_tls():
    with pytest.raises(NotConfigured, match="set tls_cert"):
        site._tls(Settings(console_host="0.0.0.0"))


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(site, "USUAL_PORT", taken := other.getsockname()[1])
        with site._listener(Settings()) as listener:
            assert listener.getsockname()[1] != taken
        with pytest.raises(NotConfigured, match="--console-port"):
            site._listener(Settings(console_port=taken))


def test_client_commands_import_no_web_server():
    check = "import sys, biomux.cli.main; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_quantiles_are_interpolated_within_their_buckets():
    histogram = Histogram("took", "", ["rpc"], buckets=(1, 2, 3, 4), registry=CollectorRegistry())
    for seconds in [0.5] * 10 + [3.5] * 10:
        histogram.labels("a").observe(seconds)
    histogram.labels("unused")
    buckets = [each for each in histogram.collect()[0].samples if "le" in each.labels]
    assert latencies(buckets, "rpc") == [pytest.approx({"name": "a", "count": 20, "median": 1, "p95": 3.9})]


def test_the_det_curve_is_short_and_passes_through_the_eer():
    random = np.random.default_rng(0)
    trials = TrialSet.of(
        "g", "t", "gallery", random.normal(3, 1, 5000), random.normal(0, 1, 50000), np.zeros(1)
    )
    fmr, fnmr = np.array(trials.det).T
    assert len(fmr) <= DET_POINTS
    assert (trials.det[0], trials.det[-1]) == ((1, 0), (0, 1))
    assert np.interp(trials.eer, fnmr, fmr) == pytest.approx(trials.eer, rel=0.05)
