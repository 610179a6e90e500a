"""A copy of the database can be taken, and put back, while servers run."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest

from benchmarks import services
from biomux.errors import Unavailable
from biomux.serving.subprocess_server import running_server
from biomux.storage.sql import table_rewrite
from biomux.storage.values import Policy
from biomux_client import Client
from tests.admin_cli import LIGHT, cli, error_of, new_key, tried
from tests.harness import drawn
from tests.storage.replica import found, replica, save


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


def postgres_tool(name, url, *arguments):
    subprocess.run([services.tool(name), "--dbname", url.replace("+psycopg", ""), *arguments], check=True)


@pytest.mark.parametrize("writes_since", [0, 3, 6], ids=["behind", "caught up", "ahead"])
@pytest.mark.parametrize(
    "way", ["backup API", "copied over", "moved over", "pg_restore", "searched in Redis"]
)
def test_a_running_replica_follows_a_restore(tmp_path, request, way, writes_since):
    settings, live, copy = {}, tmp_path / "biomux.db", tmp_path / "copy"
    if way == "pg_restore":
        settings = request.getfixturevalue("on_cluster") | {"search": "memory"}
        settings["database_url"] = url = request.getfixturevalue("postgres_url")
    elif way == "searched in Redis":
        settings = request.getfixturevalue("on_cluster")
    with replica(tmp_path, **settings) as serving, replica(tmp_path, **settings) as writing:
        writing.galleries.create("g", Policy())
        save(writing, "changed", 1)
        save(writing, "comes back", 2)
        if way == "pg_restore":
            postgres_tool("pg_dump", url, "--format=custom", "--file", copy)
        else:
            copy_sqlite(live, copy)
        save(writing, "changed", 3)
        save(writing, "undone", 4)
        writing.subjects.delete("g", "comes back")
        assert [found(serving, seed) for seed in (1, 2, 3, 4)] == [[], [], ["changed"], ["undone"]]
        if way == "pg_restore":
            assert table_rewrite.take_step(writing.database, at_once=True)
            postgres_tool("pg_restore", url, "--clean", copy)
            assert [table_rewrite.take_step(writing.database) for _ in range(2)] == [True, False]
        else:
            {"copied over": shutil.copyfile, "moved over": shutil.move}.get(way, copy_sqlite)(copy, live)
        # With no Redis, so that nothing overwrites what it holds.
        with replica(tmp_path, database_url=settings.get("database_url")) as other:
            for seed, name in zip(range(5, 5 + writes_since), ["changed", *"abcde"], strict=False):
                save(other, name, seed)
        expected = [["changed"] * (not writes_since), ["comes back"], [], []]
        expected += [["changed"], ["a"]] if writes_since else [[], []]
        assert [found(serving, seed) for seed in range(1, 7)] == expected


def test_a_database_that_is_half_restored_answers_nothing(tmp_path, postgres_url):
    with replica(tmp_path, database_url=postgres_url) as store:
        store.galleries.create("g", Policy())
        save(store, "a", 1)
        postgres_tool("pg_dump", postgres_url, "--format=custom", "--file", tmp_path / "copy")
        with psycopg.connect(postgres_url.replace("+psycopg", ""), autocommit=True) as sql:
            sql.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        for section in ("pre-data", "data", "post-data"):
            for call in (lambda: found(store, 1), lambda: save(store, "b", 2)):
                with pytest.raises(Unavailable, match="being restored"):
                    call()
            postgres_tool("pg_restore", postgres_url, f"--section={section}", tmp_path / "copy")
        assert found(store, 1) == ["a"]


def test_a_server_starts_from_a_backup_with_its_keys_locks_and_audit_log(tmp_path):
    live, copy = tmp_path / "live", tmp_path / "night's copy"
    with (
        running_server(live, template_keys=tmp_path / "elsewhere", **LIGHT) as server,
        server.client() as client,
    ):
        door = new_key(server, "sensor")
        client.update_gallery("default", slow_after_failures=1, lock_after_failures=1)
        for name, person in (("ada", 1), ("locked", 2)):
            client.enroll(name, drawn(person))
        client.verify("locked", drawn(3))
        (live / "bundles" / "b").mkdir(parents=True)
        (live / "bundles" / "b" / "card.md").write_text("card")
        assert cli(live, "backup", copy, BIOMUX_TEMPLATE_KEYS=tmp_path / "elsewhere").status == 0
        assert error_of(live, "backup", copy, BIOMUX_TEMPLATE_KEYS=tmp_path / "elsewhere") == "FILE_EXISTS"
        client.enroll("later", drawn(3))
    assert {path.stat().st_mode & 0o077 for path in (copy, *copy.glob("*.*"))} == {0}
    assert (copy / "bundles" / "b" / "card.md").read_text() == "card"
    with running_server(copy, **LIGHT) as restored, Client(restored.address, door) as client:
        assert [tried(client.identify, drawn(person, 1)) for person in (1, 3)] == ["MATCH ada", "NO_MATCH"]
        assert tried(client.verify, "locked", drawn(2, 1)) == "SUBJECT_LOCKED"
        assert cli(copy, "list").status == 0 and "UpdateGallery" in cli(copy, "audit").out
