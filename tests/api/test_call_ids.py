"""A call's id is in its reply, its log line, its audit row and its trace."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from biomux.serving.subprocess_server import running_server
from biomux_client import Client, tagged
from biomux_client.v1 import galleries_pb2, galleries_pb2_grpc
from tests.admin_cli import LIGHT, cli
from tests.harness import drawn, metrics, refused
from tests.web import http

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture
def collector():
    """The address of an OTLP receiver, and what it has received."""
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever).start()
        yield f"http://127.0.0.1:{receiver.server_port}", bodies
        receiver.shutdown()


def test_a_slow_or_refused_call_can_be_explained_from_its_id(tmp_path, capfd, collector):
    endpoint, bodies = collector
    settings = {"otlp_endpoint": endpoint, "slow_call_seconds": 0, "log_format": "json", **LIGHT}
    with running_server(tmp_path, **settings) as server, server.client() as client:
        enrolled = client.enroll("Ada-King", drawn(1)).call_id
        with tagged("door 7\n100%", traceparent=f"00-{TRACE}-{PARENT}-01"):
            searched = client.identify(drawn(1, 1)).call_id
        with tagged("streamed"):
            assert list(client.stream_identify([drawn(1, 1)]))[-1].call_id == "streamed"
        with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
            client.verify("Ada-Kong", drawn(1))
        with (
            Client(server.address, "bmx_guess") as stranger,
            refused("UNAUTHENTICATED", "KEY_INVALID") as caught,
        ):
            stranger.identify(drawn(1))
    assert searched == "door%207%0A100%"
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines() if line.startswith("{")]
    logged = {line["call"]: line for line in lines if "call" in line}
    assert logged[searched]["rpc"] == "Identify" and logged[searched]["key"].startswith("local-")
    assert {"queue", "decode", "extract:iris", "search", "compare"} <= logged[searched]["stages"].keys()
    assert logged[caught.value.call_id]["reason"] == "KEY_INVALID"
    expected = {enrolled: "ENROLLED", "door 7\n100%": "MATCH", caught.value.call_id: "KEY_INVALID"}
    assert {
        each: cli(tmp_path, "audit", "--call", each, "--json").json["outcome"] for each in expected
    } == expected
    assert not cli(tmp_path, "audit", "--call", enrolled[1:]).out

    assert {path for path, _ in bodies} == {"/v1/traces"} and not any(b"Ada-K" in body for _, body in bodies)
    spans = {
        span.name: span
        for _, body in bodies
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == TRACE
    }
    assert spans.keys() == {"Identify", *logged[searched]["stages"]}
    assert spans["Identify"].parent_span_id.hex() == PARENT
    assert spans["decode"].parent_span_id == spans["Identify"].span_id
    assert {each.key: each.value.string_value for each in spans["Identify"].attributes}[
        "biomux.call"
    ] == searched


def test_any_client_finds_the_id_in_the_headers(server):
    key = ("authorization", f"Bearer {server.key}")
    with grpc.insecure_channel(server.address) as channel:
        get = galleries_pb2_grpc.GalleryServiceStub(channel).GetGallery
        _, call = get.with_call(galleries_pb2.GetGalleryRequest(name="galleries/default"), metadata=[key])
        assert len(dict(call.trailing_metadata())["x-request-id"]) == 16
        with pytest.raises(grpc.RpcError) as caught:
            channel.unary_unary("/biomux.v1.GalleryService/GetGallery")(
                b"\xff", metadata=[key, ("x-request-id", "7")]
            )
    assert (
        caught.value.code().name == "INVALID_ARGUMENT"
        and ("x-request-id", "7") in caught.value.trailing_metadata()
    )
    for path in ("v1/galleries", "v1/galleries/nowhere"):
        assert http(server, "GET", path, headers={"X-Request-Id": "8"}).headers["x-request-id"] == "8"
    assert metrics(server, "biomux_version_info", version="0.1.0") == [1]
