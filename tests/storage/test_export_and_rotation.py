"""Key rotation, export and restore."""

import random
import sqlite3
from contextlib import closing

import pytest

from biomux.serving.subprocess_server import running_server
from tests.admin_cli import LIGHT, cli, error_of, on_both, tried
from tests.harness import drawn, outcome, refused

NAMES = ["Zoë", "=1+1", "山田/太郎"]


@pytest.fixture
def export(server, client, gallery, tmp_path):
    client.update_gallery(gallery, required_traits=["iris"], expire_days=9)
    for person, name in enumerate(NAMES):
        client.enroll(name, drawn(person, 0, "left"), drawn(person + 10, 0, "right"), gallery=gallery)
    assert (
        cli(server.data_dir, "export", tmp_path / "backup", "--gallery", gallery, "--json").json["subjects"]
        == 3
    )
    return tmp_path / "backup"


def test_a_gallery_goes_from_sqlite_to_postgresql_and_back(server, client, gallery, export, replicas):
    def state(caller, name):
        rules = caller.get_gallery(name)
        people = [
            (s.id, s.templates, s.create_time, s.expire_time) for s in caller.list_subjects(gallery=name)
        ]
        found = caller.identify(drawn(2, 1, "left"), gallery=name)
        return rules.required_traits, rules.subject_count, sorted(people), found.subject, found.score

    assert b"Zo" + "ë".encode() not in export.read_bytes() and b"iris" not in export.read_bytes()
    assert export.stat().st_mode & 0o077 == 0
    fleet, again = replicas[0].data_dir, export.with_name("again")
    assert cli(fleet, "restore", export).status == 0
    assert cli(fleet, "export", again, "--gallery", gallery).status == 0
    client.create_gallery("emptied")
    client.enroll("x", drawn(2), gallery="emptied")
    assert error_of(server.data_dir, "restore", again, "--gallery", "emptied") == "GALLERY_NOT_EMPTY"
    client.delete_subject("x", gallery="emptied")
    assert cli(server.data_dir, "restore", again, "--gallery", "emptied").status == 0
    with replicas[1].client() as remote:
        assert state(client, gallery) == state(remote, gallery) == state(client, "emptied")
    assert state(client, gallery)[3] == NAMES[2]
    client.delete_gallery("emptied", force=True)


def test_a_damaged_export_restores_nothing(server, client, export):
    whole, draw, damaged = export.read_bytes(), random.Random(0), export.with_name("damaged")
    assert error_of(server.data_dir, "export", export) == "FILE_EXISTS"
    places = [0, 30, 41, 44, 50, len(whole) - 1, *(draw.randrange(len(whole)) for _ in range(10))]
    last_record = 4 + 4 + 12 + 2 + 16
    for content in (
        *(whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :] for at in places),
        *(whole[:at] for at in (*places, -last_record)),
    ):
        damaged.write_bytes(content)
        arguments = ["restore", damaged, "--key-file", f"{export}.key", "--gallery", "damaged"]
        assert error_of(server.data_dir, *arguments) == "BAD_EXPORT"
    assert (
        error_of(server.data_dir, "restore", export, "--key-file", server.data_dir / "template.keys")
        == "BAD_EXPORT"
    )
    export.with_name("backup.key").unlink()
    assert error_of(server.data_dir, "restore", export) == "EXPORT_KEY_MISSING"
    with refused("NOT_FOUND", "GALLERY_NOT_FOUND"):
        client.get_gallery("damaged")


def test_keys_rotate_under_a_running_server(tmp_path, redis_server):
    folder, settings = tmp_path / "data", {"redis_url": f"redis://{redis_server.address}", **LIGHT}

    def usage():
        return list(cli(folder, "template-keys", "list", "--json").json["keys"].values())

    with running_server(folder, **settings) as server, server.client() as client:
        client.enroll("a", drawn(1))
        old = (folder / "template.keys").read_text()
        assert cli(folder, "template-keys", "rotate", "--json").json["subjects"] == 1
        client.enroll("b", drawn(2))
        assert usage() == [2, 0] and client.identify(drawn(1, 1)).subject == "a"
        (folder / "template.keys").write_text("ab" * 32 + "\n" + (folder / "template.keys").read_text())
        assert len(cli(folder, "template-keys", "retire", "--json").json["retired"]) == 1
        assert usage() == [0, 2] and old not in (folder / "template.keys").read_text()
        cli(folder, "template-keys", "rotate", "--no-new-key")
        cli(folder, "template-keys", "retire")
        assert (folder / "template.keys").read_text() == "ab" * 32 + "\n"
    with running_server(folder, **settings) as server, server.client() as client:
        assert [client.identify(drawn(person, 1)).subject for person in (1, 2)] == ["a", "b"]


def test_keys_rotate_on_postgresql(replicas):
    with on_both(replicas) as (one, other, gallery):
        one.enroll("a", drawn(1), gallery=gallery)
        assert cli(replicas[0].data_dir, "template-keys", "rotate").status == 0
        assert len(cli(replicas[0].data_dir, "template-keys", "retire", "--json").json["retired"]) == 1
        assert outcome(other.identify(drawn(1, 1), gallery=gallery)) == "MATCH a"


def test_a_changed_or_moved_template_is_an_error_and_never_a_decision(server, client, gallery):
    client.enroll("victim", drawn(1), gallery=gallery)
    client.enroll("intruder", drawn(2), gallery=gallery)
    token = client.identify(drawn(1, 1), gallery=gallery, want_feedback_token=True).feedback_token
    draw = random.Random(0)

    def mangled(data):
        for at in (0, 3, 4, 15, 16, len(data) - 1, *(draw.randrange(len(data)) for _ in range(6))):
            yield data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
            yield data[:at]

    with closing(sqlite3.connect(server.data_dir / "biomux.db", 30, isolation_level=None)) as database:
        held = dict(
            database.execute("SELECT name, templates FROM subjects WHERE name IN ('victim', 'intruder')")
        )
        try:
            for content in (held["intruder"], *mangled(held["victim"])):
                database.execute("UPDATE subjects SET templates = ? WHERE name = 'victim'", [content])
                assert tried(client.verify, "victim", drawn(2), gallery=gallery) == "TEMPLATE_UNREADABLE"
        finally:
            database.execute("UPDATE subjects SET templates = ? WHERE name = 'victim'", [held["victim"]])
    assert {tried(client.feedback, each, "victim") for each in mangled(token)} == {"BAD_TOKEN"}
