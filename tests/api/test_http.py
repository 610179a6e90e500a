"""The API over HTTP."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

import psutil
import pytest
from google.protobuf.json_format import MessageToDict

from biomux.serving.subprocess_server import running_server
from tests.admin_cli import LIGHT, new_key
from tests.harness import drawn, eventually
from tests.web import failure, http, stream, upload


def enroll(server, gallery, subject, person=1, **fields):
    path = f"v1/galleries/{gallery}/subjects/{quote(subject, safe='')}:enroll"
    return http(server, "POST", path, files=upload(iris=drawn(person)), data=fields)


def test_a_form_and_json_give_what_grpc_gives(server, client, gallery):
    assert enroll(server, gallery, "ada", **{"attributes.name": "Ада", "expect": "new"}).json()["created"]
    path, probe = f"v1/galleries/{gallery}:identify", drawn(1, 1)
    replies = [
        http(server, "POST", path, files=upload(iris=probe), data={"max_candidates": 1, "explain": "TRUE"}),
        http(server, "POST", f"{path}?maxCandidates=1&explain=true", files=upload(iris=probe)),
        http(server, "POST", path, json={"config": {"explain": True}, "captures": [MessageToDict(probe)]}),
    ]
    expected = client.identify(probe, gallery=gallery, explain=True)
    for reply in replies:
        decision = reply.json()["decision"]
        assert (decision["outcome"], decision["subject"], decision["score"]) == (
            "OUTCOME_MATCH",
            "ada",
            expected.score,
        )
        assert (
            decision["attributes"] == {"name": "Ада"} and decision["candidates"][0]["traits"][0]["share"] == 1
        )
        assert reply.headers["x-request-id"] == decision["callId"]


def test_a_files_field_names_its_side_and_position(server):
    def compared(probe_field):
        files = upload(**{"reference.iris.left": drawn(1), probe_field: drawn(1, 1)})
        return http(server, "POST", "v1/captures:compare", files=files).json()["decision"]

    assert compared("Iris.L")["outcome"] == "OUTCOME_MATCH"
    assert compared("iris.right")["reasonCode"] == "NOTHING_TO_COMPARE"


@pytest.mark.parametrize("subject", ["a/b", "a:verify", "50% {off} ?#+", "a/subjects/b", "%41", "Иван"])
def test_any_id_goes_in_a_path(server, client, gallery, subject):
    assert enroll(server, gallery, subject).json()["subject"] == subject
    path = f"v1/galleries/{gallery}/subjects/{quote(subject, safe='')}"
    assert (
        http(server, "GET", path).json()["id"] == client.get_subject(subject, gallery=gallery).id == subject
    )
    assert http(server, "DELETE", path).json() == {}
    assert failure(http(server, "GET", path)) == (404, "SUBJECT_NOT_FOUND")


def test_a_patch_changes_what_it_names_and_takes_back_what_was_read(server, gallery):
    path = f"v1/galleries/{gallery}"
    changed = http(server, "PATCH", path, json={"skipLiveness": False, "expireDays": 2}).json()
    assert (changed["skipLiveness"], changed["expireDays"]) == (False, 2)
    assert http(server, "PATCH", path, json=changed | {"reviewRate": 0.1}).json() == changed | {
        "reviewRate": 0.1
    }
    masked = http(server, "PATCH", f"{path}?updateMask=expireDays", json={"skipLockout": True}).json()
    assert (masked["skipLockout"], masked["expireDays"]) == (False, 0)

    enroll(
        server, gallery, "ada", **{"attributes.staffNumber": "7", "attributes.a": "1", "attributes.b": "2"}
    )
    path += "/subjects/ada"
    assert http(server, "PATCH", path, json={"attributes": {"a": None, "c": "3"}}).json()["attributes"] == {
        "staffNumber": "7",
        "b": "2",
        "c": "3",
    }
    assert http(server, "PATCH", f"{path}?updateMask=attributes.staffNumber").json()["attributes"] == {
        "b": "2",
        "c": "3",
    }
    respelt = http(server, "PATCH", f"{path}?updateMask=attributes.C", json={"attributes": {"c": "4"}}).json()
    assert respelt["attributes"] == {"b": "2", "c": "4"}
    http(server, "PATCH", f"v1/galleries/{gallery}", json={"expireDays": 30})
    read = http(server, "GET", path).json()
    assert (
        http(server, "PATCH", path, json=read).json() == read and read["expireTime"] and not read["ownExpiry"]
    )
    assert failure(http(server, "PATCH", path, json={"id": "ben"})) == (400, "BAD_ARGUMENT")
    assert http(server, "PATCH", path, json={"expireTime": "9999-12-31T23:59:59Z"}).json()["ownExpiry"]
    for query in ("where.b=2", "where[B]=2"):
        assert len(http(server, "GET", f"v1/galleries/{gallery}/subjects?{query}").json()["subjects"]) == 1
    assert http(server, "GET", f"v1/galleries/{gallery}/subjects?where.b=3").json()["subjects"] == []


FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="iris"; filename="a"\r\n\r\nxyz'


@pytest.mark.parametrize(
    ("method", "path", "options", "expected"),
    [
        ("POST", "galleries?galleryId=default", {}, (409, "GALLERY_EXISTS")),
        ("GET", "galleries/nowhere", {}, (404, "GALLERY_NOT_FOUND")),
        ("GET", "galleries/default/subjects/%FF", {}, (400, "BAD_NAME")),
        ("GET", "galleries/default%2Fsubjects%2Fa/subjects/b", {}, (400, "BAD_ARGUMENT")),
        ("GET", "galleries/default:identify", {}, (405, "WRONG_METHOD")),
        ("DELETE", "galleries/default/", {}, (404, "NO_SUCH_ROUTE")),
        ("GET", "streams:identify", {}, (400, "WEBSOCKET_EXPECTED")),
        ("GET", "galleries?pagesize=1", {}, (400, "BAD_FIELD")),
        ("GET", "galleries?pageSize=1&page_size=2", {}, (400, "BAD_FIELD")),
        ("GET", "galleries?pageSize=many", {}, (400, "BAD_FIELD")),
        ("GET", "galleries/default/subjects?idContains=%00", {}, (400, "BAD_ARGUMENT")),
        ("GET", "events?startTime=2027-01-01", {}, (400, "BAD_FIELD")),
        ("GET", "events?outcome=maybe", {}, (400, "BAD_FIELD")),
        ("GET", "events?pageToken=abc", {}, (400, "BAD_PAGE")),
        ("GET", "events:watch?cursor=abc", {}, (400, "BAD_PAGE")),
        ("GET", "events", {"headers": {"X-Server-Timeout": "soon"}}, (400, "BAD_ARGUMENT")),
        ("GET", "events", {"headers": {"X-Server-Timeout": "1e-9"}}, (504, "DEADLINE_EXCEEDED")),
        ("GET", "events", {"key": "bmx_\xe9"}, (401, "KEY_INVALID")),
        ("POST", "apiKeys", {"files": {"id": (None, "a")}}, (415, "WRONG_CONTENT_TYPE")),
        ("POST", ":identify", {"data": b"\xff"}, (400, "BAD_JSON")),
        ("POST", ":identify", {"data": b"[" * 100_000}, (400, "BAD_JSON")),
        ("POST", ":identify", {"data": b'{"\\ud800": 1}'}, (400, "BAD_JSON")),
        ("POST", ":identify", {"json": {"captures": 3}}, (400, "BAD_JSON")),
        ("POST", ":identify", {"json": {"config": ""}}, (400, "BAD_JSON")),
        ("POST", ":identify", {"json": {"captures": [{"file": "data:;base64,AAAA"}]}}, (400, "BAD_JSON")),
        ("POST", ":identify", {"json": {}}, (400, "BAD_CAPTURE_COUNT")),
        ("POST", ":identify", {"json": {"config": {"gallery": "galleries/other"}}}, (400, "BAD_FIELD")),
        ("POST", ":identify", {"files": {"iris": (None, "eye.png")}}, (400, "BAD_FIELD")),
        ("POST", ":identify", {"files": {"photo": ("a.jpg", b"x")}}, (400, "UNKNOWN_TRAIT")),
        ("POST", ":identify", {"data": PART, "headers": FORM}, (400, "BAD_BODY")),
        (
            "POST",
            ":identify",
            {"data": b"x", "headers": {"Content-Type": "multipart/form-data"}},
            (400, "BAD_BODY"),
        ),
        (
            "POST",
            ":identify",
            {"data": b"x", "headers": {"Content-Encoding": "gzip"}},
            (415, "WRONG_CONTENT_TYPE"),
        ),
    ],
)
def test_bad_requests_get_their_status_and_reason(server, method, path, options, expected):
    path = f"galleries/default{path}" if path.startswith(":") else path
    assert failure(http(server, method, f"v1/{path}", **options)) == expected


def first_line(server, key, size, gallery="default"):
    """Of the reply to a request whose body is held back."""
    address = urlsplit(server.console)
    with socket.create_connection((address.hostname, address.port), 30) as link:
        link.sendall(
            f"POST /v1/galleries/{gallery}:identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Length: {size}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        return link.makefile().readline().split()[1]


def test_limits_apply_before_the_body_is_read(server):
    assert first_line(server, server.key, 1 << 20) == "100"
    assert first_line(server, server.key, 1 << 30) == "413"
    assert first_line(server, "bmx_wrong", 1 << 20) == "401"
    assert first_line(server, new_key(server, "sensor", "other"), 1 << 20) == "403"
    unannounced = (b" " * (1 << 16) for _ in range(20))
    assert failure(http(server, "POST", "v1/apiKeys", data=unannounced)) == (413, "TOO_LARGE")


def test_a_sensors_stream_is_redacted_and_is_an_event(server, client, gallery):
    client.enroll("one", drawn(1), gallery=gallery)
    messages = (
        {"config": {"identify": {"gallery": f"galleries/{gallery}"}}},
        {"capture": MessageToDict(drawn(1, 1))},
    )
    full = stream(server, "identify", *messages, headers={"Authorization": f"Bearer {server.key}"})
    redacted = stream(server, "identify", *messages, key=new_key(server, "sensor", name=gallery))
    assert full[-1]["decision"]["subject"] == redacted[-1]["decision"]["subject"] == "one"
    assert '"score"' in json.dumps(full)
    assert '"score"' not in json.dumps(redacted)
    (logged,) = client.list_audit_entries(actor=gallery)
    assert (logged.action, logged.outcome, logged.peer, logged.subject) == (
        "StreamingIdentify",
        "MATCH",
        "127.0.0.1",
        "one",
    )


def test_an_abandoned_enrollment_stores_nothing(server, client, gallery):
    config = {"config": {"enroll": {"gallery": f"galleries/{gallery}", "subject": "one"}}}
    stream(server, "enroll", config, {"capture": MessageToDict(drawn(1))}, abandon=True)
    (logged,) = eventually(lambda: list(client.list_audit_entries(gallery=gallery, action="StreamingEnroll")))
    assert logged.outcome == "CANCELLED"
    assert list(client.list_subjects(gallery=gallery)) == []


def test_the_reference_names_every_route_and_no_other_site(server):
    document, page = (
        http(server, "GET", "openapi.json", key="").json(),
        http(server, "GET", "docs", key="").text,
    )
    for path, methods in (document["paths"] | document["x-streams"]).items():
        assert all(f"{method.upper()} {path}<" in page for method in methods)
    links = set(re.findall(r'(?:href|src)="([^"]*)"', page))
    assert all(f'id="{link[1:]}"' in page for link in links if link.startswith("#"))
    assert {http(server, "GET", link).status_code for link in links if not link.startswith("#")} == {200}
    assert not any("//" in link for link in links)


def test_every_worker_answers_with_the_first_ones_rates(tmp_path):
    with running_server(tmp_path, workers=2, watch_seconds=0.5, **LIGHT) as server, server.client() as client:
        port = urlsplit(server.console).port
        family = [main := psutil.Process(server.process.pid), *main.children()]
        assert (
            sum(
                any(each.laddr.port == port and each.status == "LISTEN" for each in p.net_connections())
                for p in family
            )
            == 2
        )
        for person in (1, 2):
            client.enroll(str(person), drawn(person), drawn(person, 1))
        eventually(
            lambda: all(
                http(server, "GET", "v1/galleries/default/health").json()["errorRates"] for _ in range(20)
            )
        )


SCHEMATHESIS = """
[checks]
# No schema can say which tokens, traits and rates are valid.
positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409"]
[dictionaries]
galleries.values = ["default"]
subjects.values = ["ada", "ben"]
traits.values = ["iris"]
[parameters]
"path.gallery" = {dictionary = "galleries", probability = 0.6}
"path.subject" = {dictionary = "subjects", probability = 0.6}
"""


def test_schemathesis_finds_no_fault(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    with running_server(tmp_path / "data", **LIGHT) as server, server.client() as client:
        for person, name in enumerate(("ada", "ben")):
            client.enroll(name, drawn(person))
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.console}openapi.json",
            "--checks=all",
        ]
        command += [
            "--header",
            f"Authorization: Bearer {server.key}",
            "--no-color",
            "--generation-database=none",
        ]
        command += os.environ.get(
            "SCHEMATHESIS_OPTIONS", "--seed=1 --max-examples=5 --phases=examples,coverage,fuzzing"
        ).split()
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0, done.stdout[-20000:] + done.stderr
    assert re.search(r"Tested: (\d+)", done.stdout)[1] == re.search(r"Selected: \d+/(\d+)", done.stdout)[1]
