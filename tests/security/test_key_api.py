"""An admin manages keys and reads the audit log over the API."""

import json

from biomux_client import Client
from tests.admin_cli import cli, client_as, tried
from tests.harness import drawn, eventually, refused


def test_a_key_is_made_listed_and_revoked_from_another_machine(server, client, gallery, tmp_path):
    def remotely(*arguments):
        return cli(tmp_path, *arguments, "--json", BIOMUX_SERVER=server.address, BIOMUX_API_KEY=server.key)

    secret = remotely(
        "keys", "create", name := f"door/{gallery}", "--role", "sensor", "--gallery", gallery
    ).json["key"]
    assert {"name": name, "role": "sensor", "galleries": [gallery]} in remotely("keys", "list").json["keys"]
    assert not any(each.secret for each in client.list_api_keys(page_size=2))
    with refused("ALREADY_EXISTS", "KEY_EXISTS"):
        client.create_api_key(name, "admin")
    with Client(server.address, secret) as door:
        assert tried(door.identify, drawn(1), gallery=gallery) == "NO_MATCH"
        assert remotely("keys", "revoke", name).status == 0
        eventually(lambda: tried(door.identify, drawn(1)) == "KEY_INVALID")
    remote, local = (
        remotely("audit", "--gallery", gallery).out,
        cli(server.data_dir, "audit", "--gallery", gallery, "--json").out,
    )
    assert [json.loads(line) for line in remote.splitlines()][:2] == [
        json.loads(line) for line in local.splitlines()
    ][:2]
    assert json.loads(remote.splitlines()[1])["actor"] == name and list(tmp_path.iterdir()) == []


def test_an_admin_of_one_gallery_reaches_no_further(server, client, gallery):
    client.create_api_key(wide := f"wide-{gallery}", "sensor", galleries=[gallery, "default"])
    with client_as(server, "admin", gallery, name=gallery) as tenant:
        for galleries in ([], ["default"], [gallery, "default"]):
            with refused("PERMISSION_DENIED", "GALLERY_NOT_ALLOWED"):
                tenant.create_api_key("wider", "sensor", galleries=galleries)
        own = tenant.create_api_key(f"own-{gallery}", "admin", galleries=[gallery])
        assert {each.id for each in tenant.list_api_keys()} == {gallery, own.id}
        with refused("NOT_FOUND", "KEY_NOT_FOUND"):
            tenant.revoke_api_key(wide)
        with refused("FAILED_PRECONDITION", "OWN_KEY"):
            tenant.revoke_api_key(gallery)
        assert {each.gallery for each in tenant.list_audit_entries()} == {f"galleries/{gallery}"}
