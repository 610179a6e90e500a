"""The console's server, without a browser."""

import asyncio
import json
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
from prometheus_client import CollectorRegistry, Histogram

from biomux.api.grpc.server import check_exposure
from biomux.api.http.origin_check import origin_check
from biomux.api.services.status import latencies
from biomux.errors import Forbidden, NotConfigured
from biomux.serving import ports
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings
from biomux.telemetry.accuracy import DET_POINTS, TrialSet
from biomux_client.v1.access_pb2 import ROLE_SENSOR
from tests.admin_cli import client_as
from tests.security.test_credentials import certificate
from tests.web import stream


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
    error = json.load(fetch(*arguments, **options)).get("error")
    return error and error["details"][0]["reason"]


def test_other_origins_and_hosts_are_refused(server):
    own = server.console.rstrip("/")
    assert reason(server, "v1/galleries/default", None, Origin=own) is None
    assert (
        reason(server, "v1/galleries/default", None, Host="localhost:1", Origin="http://localhost:1") is None
    )
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert reason(server, "v1/galleries/default", None, Origin=origin) == "ORIGIN_NOT_ALLOWED"
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            stream(server, "identify", origin=origin)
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
    assert {fetch(server, path).status for path in ("main.js", "pages/keys.js")} == {200}
    assert {fetch(server, path).status for path in ("site.py", "..%2fsite.py", "pages/../../site.py")} == {
        404
    }


def test_a_sensor_is_told_its_own_key_and_the_limits(server, gallery):
    with client_as(server, "sensor", gallery, name=gallery) as sensor:
        own, limits = sensor.get_own_api_key(), sensor.get_limits()
    assert (own.id, own.role, own.galleries, own.secret) == (
        gallery,
        ROLE_SENSOR,
        [f"galleries/{gallery}"],
        "",
    )
    assert (limits.max_upload_bytes, limits.max_captures) == (48 << 20, 256)


def test_mutual_tls_guards_the_console_too(tmp_path):
    own, door, stranger = (certificate(tmp_path, name) for name in ("server", "door", "stranger"))

    def tls(identity):
        context = ssl.create_default_context(cafile=own[0])
        if identity:
            context.load_cert_chain(*identity)
        return context

    settings = {"tls_cert": own[0], "tls_key": own[1], "tls_client_ca": door[0]}
    with running_server(tmp_path / "data", plugins="fusion", **settings) as server:
        assert (
            reason(server, "v1/galleries/default", None, tls=tls(door), Origin=server.console.rstrip("/"))
            is None
        )
        for identity in ((), stranger):
            with pytest.raises(OSError):
                fetch(server, "", tls=tls(identity))


def test_no_address_but_loopback_without_tls():
    with pytest.raises(NotConfigured, match="set tls_cert"):
        check_exposure(Settings(console_host="0.0.0.0"))


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with ports.with_reserved_ports(Settings(port=0, console_port=0)) as starting:
        monkeypatch.setattr(ports, "USUAL_CONSOLE_PORT", taken := starting.console_port)
        with ports.with_reserved_ports(Settings(port=0)) as second:
            assert second.console_port != taken
        with (
            pytest.raises(NotConfigured, match="--console-port"),
            ports.with_reserved_ports(Settings(port=0, console_port=taken)),
        ):
            pass


def test_client_commands_import_no_web_server():
    check = "import sys, biomux.cli.main; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_quantiles_are_interpolated_within_their_buckets():
    histogram = Histogram("took", "", ["rpc"], buckets=(1, 2, 3, 4), registry=CollectorRegistry())
    for seconds in [0.5] * 10 + [3.5] * 10:
        histogram.labels("a").observe(seconds)
    histogram.labels("unused")
    buckets = [each for each in histogram.collect()[0].samples if "le" in each.labels]
    (row,) = latencies(buckets, "rpc")
    assert (row.name, row.count, row.median_seconds, row.p95_seconds) == pytest.approx(("a", 20, 1, 3.9))


def test_the_det_curve_is_short_and_passes_through_the_eer():
    random = np.random.default_rng(0)
    trials = TrialSet.of(
        "g", "t", "gallery", random.normal(3, 1, 5000), random.normal(0, 1, 50000), np.zeros(1)
    )
    fmr, fnmr = np.array(trials.det).T
    assert len(fmr) <= DET_POINTS
    assert (trials.det[0], trials.det[-1]) == ((1, 0), (0, 1))
    assert np.interp(trials.eer, fnmr, fmr) == pytest.approx(trials.eer, rel=0.05)
