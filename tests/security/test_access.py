"""ApiKeys, TLS, health and reflection."""

import datetime
import ipaddress
import json
import subprocess

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from benchmarks.services import tool
from biomux.serving.subprocess_server import running_server
from biomux_client import CallError, Client
from tests.harness import biomux, drawn, eventually, health, refused
from tests.shared import require


def test_a_call_needs_a_valid_key(server):
    for key, reason in ((None, "KEY_MISSING"), ("bmx_guess", "KEY_INVALID")):
        with Client(server.address, key) as stranger:
            with refused("UNAUTHENTICATED", reason):
                stranger.get_gallery()
            with refused("UNAUTHENTICATED", reason):
                list(stranger.stream_identify([drawn(1)]))


def test_a_new_key_works_at_once_and_a_revoked_one_stops(server):
    key = biomux("keys", "create", "door", "--role", "integrator", "--json", server=server).json["key"]
    assert key.encode() not in b"".join(path.read_bytes() for path in server.data_dir.glob("biomux.db*"))

    def is_refused():
        try:
            return not door.get_gallery()
        except CallError as error:
            return error.reason == "KEY_INVALID"

    with Client(server.address, key) as door:
        assert door.get_gallery().name == "galleries/default"
        assert biomux("keys", "revoke", "door", server=server).status == 0
        assert eventually(is_refused, 10)


def test_the_data_folder_is_private_and_the_server_is_on_loopback(server):
    assert {path.stat().st_mode & 0o077 for path in server.data_dir.iterdir()} == {0}
    assert server.address.startswith("127.0.0.1:") and server.metrics.startswith("http://127.0.0.1:")


def test_another_address_needs_tls(tmp_path):
    printed = biomux("serve", "--host", "0.0.0.0", "--port", 0, "--data-dir", tmp_path, "--json")
    assert (printed.status, printed.json["error"]["reason"]) == (2, "TLS_REQUIRED")


def test_a_port_in_use_is_an_error(server, tmp_path):
    printed = biomux("serve", "--port", server.address.partition(":")[2], "--data-dir", tmp_path, "--json")
    assert (printed.status, printed.json["error"]["reason"]) == (2, "CANNOT_LISTEN")


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
    )
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}


def test_tls(tmp_path, certificate):
    with running_server(tmp_path / "data", plugins="fusion", **certificate) as server:
        with Client(server.address, server.key, tls_ca=certificate["tls_cert"]) as client:
            assert client.get_gallery().name == "galleries/default"
        with server.client() as plain, refused("UNAVAILABLE", "UNAVAILABLE"):
            plain.get_gallery()
        assert biomux("list", "--json", server=server).json == {"subjects": []}


def test_health_needs_no_key(server):
    assert health(server) == health(server, "biomux.trait.iris") == "SERVING"
    with pytest.raises(grpc.RpcError):
        health(server, "biomux.trait.aura")


def test_grpcurl_calls_by_reflection_and_reads_error_info(server):
    require(tool("grpcurl"), "grpcurl (run .ci/install-tools)")

    def call(name):
        arguments = [
            "-plaintext",
            "-H",
            f"authorization: Bearer {server.key}",
            "-d",
            json.dumps({"name": name}),
        ]
        method = "biomux.v1.GalleryService/GetGallery"
        return subprocess.run(
            [tool("grpcurl"), *arguments, server.address, method], capture_output=True, text=True
        )

    assert json.loads(call("galleries/default").stdout)["fuser"] == "likelihood-ratio"
    assert '"reason": "GALLERY_NOT_FOUND"' in call("galleries/none").stderr
