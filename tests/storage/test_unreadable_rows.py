"""A row that can't be read is set aside and named, and no replica writes such a row."""

import secrets
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from biomux.errors import NotConfigured
from biomux.serving.subprocess_server import running_server
from biomux.storage import key_rotation
from biomux.storage.sql import table_rewrite
from biomux.storage.sql.schema import sealing_key, subjects
from biomux.storage.values import Policy
from biomux_client import Client
from tests.admin_cli import LIGHT, cli, new_key, tried
from tests.harness import drawn, refused, wait_for_metric
from tests.storage.replica import found, replica, save

DAMAGE = {"cut": "substr(templates, 1, 100)", "foreign": "randomblob(900)", "text": "'oops'", "empty": "x''"}


def alter(folder, *statements):
    with closing(sqlite3.connect(folder / "biomux.db")) as database, database:
        for statement in statements:
            database.execute(statement)


def test_the_others_are_served_until_check_removes_the_unreadable(tmp_path):
    with running_server(tmp_path, **LIGHT) as server, server.client() as client:
        for person, name in enumerate(["whole", *DAMAGE]):
            client.enroll(name, drawn(person))
        client.create_gallery("broken")
        door = new_key(server, "sensor", name="door")
    alter(
        tmp_path,
        *(f"UPDATE subjects SET templates = {value} WHERE name = '{name}'" for name, value in DAMAGE.items()),
        "UPDATE galleries SET policy = '{' WHERE name = 'broken'",
        "UPDATE api_keys SET galleries = '[' WHERE name = 'door'",
    )
    with running_server(tmp_path, **LIGHT) as server, server.client() as client:
        wait_for_metric(server, "biomux_unreadable_rows", lambda count: count == len(DAMAGE) + 1)
        searches = [tried(client.identify, drawn(person, 1)) for person in (0, 1, 9)]
        assert searches == ["MATCH whole", *["UNUSABLE TEMPLATE_UNREADABLE"] * 2]
        with refused("FAILED_PRECONDITION", "TEMPLATE_UNREADABLE") as caught:
            client.verify("cut", drawn(1, 1))
        assert "'cut'" in caught.value.message
        assert tried(client.enroll, "twice", drawn(1), unless_known=True) == "TEMPLATE_UNREADABLE"
        assert tried(client.enroll, "new", drawn(8)) == "ENROLLED new"
        assert tried(client.identify, drawn(0), gallery="broken") == "GALLERY_UNREADABLE"
        with Client(server.address, door) as sensor:
            assert tried(sensor.identify, drawn(0)) == "KEY_INVALID"
        assert {each.id for each in client.list_subjects() if each.unreadable} == set(DAMAGE)

        exported = cli(tmp_path, "export", tmp_path / "out", "--json")
        assert (exported.status, exported.json["subjects"], exported.json["left_out"]) == (
            1,
            2,
            sorted(DAMAGE),
        )
        rotated = cli(tmp_path, "template-keys", "rotate", "--json")
        assert rotated.json.get("subjects") == 2, rotated
        assert cli(tmp_path, "template-keys", "list").status == 0
        checked = cli(tmp_path, "check", "--json")
        causes = {each["name"]: each["cause"] for each in checked.json["unreadable"]}
        assert checked.status == 1 and causes.keys() == {*DAMAGE, "broken", "door"}
        assert "lacks the key" in causes["foreign"] and "damaged" in causes["cut"]

        client.delete_gallery("broken")
        assert [cli(tmp_path, "check", *flags).status for flags in (["--remove"], [])] == [0, 0]
        assert [tried(client.identify, drawn(person, 1)) for person in (0, 1)] == ["MATCH whole", "NO_MATCH"]
        wait_for_metric(server, "biomux_unreadable_rows", lambda count: count == 0)


@pytest.mark.parametrize("search", ["memory", "redis"])
def test_a_row_that_is_mended_is_searched_again(tmp_path, on_cluster, search):
    def write(templates):
        with store.database.writing() as connection:
            connection.execute(subjects.update().filter_by(name="a").values(templates=templates))

    def left_out():
        gallery = store.galleries.get("g")
        return store.indexes.unreadable.were_left_out(gallery, store.indexes.current(gallery), [])

    with replica(tmp_path, **on_cluster if search == "redis" else {}) as store:
        store.galleries.create("g", Policy())
        save(store, "a", 1)
        save(store, "b", 2)
        with store.database.reading() as connection:
            sealed = connection.scalar(sa.select(subjects.c.templates).filter_by(name="a"))
        write(sealed[:-1])
        assert (left_out(), found(store, 1), found(store, 2)) == (True, [], ["b"])
        write(sealed)
        store.indexes.refresh()
        assert (left_out(), found(store, 1)) == (False, ["a"])


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_swapped_key_file_writes_nothing(tmp_path, request, kind):
    url = request.getfixturevalue("postgres_url") if kind == "postgres" else None
    with replica(tmp_path, database_url=url) as store:
        store.galleries.create("g", Policy())
        save(store, "a", 1)
        save(store, "b", 2)
        own = store.vault.path.read_text()
        store.vault.path.write_text(secrets.token_hex(32))
        for write in (
            lambda: save(store, "c", 3),
            lambda: store.subjects.merge("g", "a", "b", lambda kept, _: kept),
            lambda: list(key_rotation.reseal(store)),
        ):
            with pytest.raises(NotConfigured, match="lacks"):
                write()
        store.vault.path.write_text(own)
        assert [found(store, seed) for seed in (1, 2, 3)] == [["a"], ["b"], []]


def test_the_wrong_key_file_is_not_adopted_by_a_database_that_recorded_none(tmp_path):
    with replica(tmp_path) as store:
        store.galleries.create("g", Policy())
        save(store, "a", 1)
        with store.database.writing() as connection:
            connection.execute(sealing_key.delete())
    (tmp_path / "wrong").write_text(secrets.token_hex(32))
    printed = cli(tmp_path, "check", "--remove", "--json", BIOMUX_TEMPLATE_KEYS=tmp_path / "wrong")
    assert printed.json["error"]["reason"] == "TEMPLATE_KEY_DIFFERS"
    with replica(tmp_path) as store:
        assert found(store, 1) == ["a"]


@pytest.mark.parametrize(
    ("damage", "readable"),
    [
        ("name = CAST(x'61ff' AS TEXT)", False),
        ("enrol_time = 'never'", False),
        ("create_time = 1e300", False),
        ("revision = 'x'", False),
        ("revision = 1 << 50", True),
        ("revision = -5", True),
    ],
)
def test_damage_to_any_column_costs_that_row_at_most(tmp_path, damage, readable):
    with replica(tmp_path) as store:
        store.galleries.create("g", Policy())
        for seed, name in enumerate(("a", "b", "erased")):
            save(store, name, seed)
        alter(tmp_path, f"UPDATE subjects SET {damage} WHERE name = 'a'")
        assert found(store, 1) == ["b"]
        store.subjects.delete("g", "erased")
        save(store, "later", 3)
        assert any(not table_rewrite.take_step(store.database, at_once=True) for _ in range(9))
        assert [found(store, seed) for seed in range(4)] == [["a"] * readable, ["b"], [], ["later"]]
        assert [cli(tmp_path, "check", *flags).status for flags in ([], ["--remove"], [])] == [
            not readable,
            0,
            0,
        ]
