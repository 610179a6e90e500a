"""The local key, and mutual TLS."""

import subprocess

from benchmarks.services import tool
from biomux.serving.subprocess_server import running_server
from biomux_client import Client
from tests.admin_cli import cli, error_of
from tests.harness import refused
from tests.shared import require


def test_the_local_key_is_made_beside_other_keys_and_stays_revoked(tmp_path):
    cli(tmp_path, "keys", "create", "door", "--role", "sensor", "--new-database")
    with running_server(tmp_path, plugins="fusion"):
        assert cli(tmp_path, "list").status == 0
    door, local = cli(tmp_path, "keys", "list", "--json").json["keys"]
    assert (door["role"], local["role"]) == ("sensor", "admin")
    cli(tmp_path, "keys", "revoke", local["name"])
    with running_server(tmp_path, plugins="fusion"):
        assert error_of(tmp_path, "list") == "KEY_INVALID"


def test_the_local_key_goes_to_its_own_server_alone(server, replicas):
    assert error_of(server.data_dir, "list", BIOMUX_SERVER=replicas[0].address) == "KEY_MISSING"
    assert (
        cli(server.data_dir, "list", BIOMUX_SERVER=server.address.replace("127.0.0.1", "localhost")).status
        == 0
    )


def certificate(folder, name):
    require(tool("openssl"), "openssl")
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    words += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([tool("openssl"), *words], check=True, capture_output=True)
    return cert, key


def test_mutual_tls_needs_a_known_certificate_and_a_key(tmp_path):
    own, door, stranger = (certificate(tmp_path, name) for name in ("server", "door", "stranger"))
    settings = {"tls_cert": own[0], "tls_key": own[1], "tls_client_ca": door[0]}
    with running_server(tmp_path / "data", plugins="fusion", **settings) as server:

        def call(key, cert=None, cert_key=None):
            with Client(
                server.address, key, tls_ca=own[0], tls_client_cert=cert, tls_client_key=cert_key
            ) as client:
                return client.get_gallery()

        assert call(server.key, *door).name == "galleries/default"
        for identity in ((), stranger):
            with refused("UNAVAILABLE", "UNAVAILABLE"):
                call(server.key, *identity)
        with refused("UNAUTHENTICATED", "KEY_MISSING"):
            call(None, *door)
        assert (
            cli(server.data_dir, "list", BIOMUX_TLS_CLIENT_CERT=door[0], BIOMUX_TLS_CLIENT_KEY=door[1]).status
            == 0
        )
