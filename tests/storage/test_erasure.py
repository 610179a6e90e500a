"""An erased subject leaves no byte behind."""

import random
import re
import sqlite3
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import psycopg
import pytest
import redis

from benchmarks import services
from biomux.sdk import Template
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings
from biomux.storage import export
from biomux.storage.sql import table_rewrite
from biomux.storage.sql.database import Database
from biomux.storage.store import Store
from biomux.storage.values import DAY_SECONDS, Entry, Gallery, Policy, Subject
from tests.admin_cli import LIGHT, bytes_in, cli, on_both
from tests.harness import drawn, eventually, outcome, refused
from tests.shared import require

NAME = "Ёлкина-4f9c1e"


def live_a_life(client):
    """Gets the subject into every table."""
    client.enroll("stays", drawn(2))
    client.enroll(NAME, drawn(1), request_id=f"first of {NAME}")
    client.enroll(NAME, drawn(1, 1))
    for probe, truth in ((drawn(1, 2), NAME), (drawn(2, 1), "stays")):
        client.feedback(client.identify(probe, want_feedback_token=True).feedback_token, truth)
    client.verify(NAME, drawn(2, 1))


def traces(connection):
    """The subject's number, and their id and pieces of their sealed templates."""
    number, sealed = connection.execute(
        f"SELECT number, templates FROM subjects WHERE name = '{NAME}'"
    ).fetchone()
    return number, [NAME.encode(), *(sealed[at : at + 24] for at in range(16, len(sealed) - 24, 500))]


def mentions(connection, number):
    places = [("trials", "subject"), ("trials", "person"), ("requests", "subject"), ("failures", "subject")]
    return [
        connection.execute(f"SELECT count(*) FROM {table} WHERE {column} = {number}").fetchone()[0]
        for table, column in places
    ]


def left_in(content, pieces):
    return [piece for piece in pieces if piece in content]


def test_deleting_erases_from_sqlite_its_journal_and_redis(tmp_path, redis_server):
    folder, cache = tmp_path / "data", redis.Redis("127.0.0.1", redis_server.port)
    with (
        running_server(folder, redis_url=f"redis://{redis_server.address}", **LIGHT) as server,
        server.client() as client,
        closing(sqlite3.connect(folder / "biomux.db")) as database,
    ):
        live_a_life(client)
        number, pieces = traces(database)
        cache.save()
        saved = (tmp_path / "dump.rdb").read_bytes()
        assert all(mentions(database, number)) and NAME.encode() in bytes_in(folder)
        assert left_in(bytes_in(folder), pieces[1:]) and left_in(saved, pieces[1:])
        assert not left_in(bytes_in(folder) + saved, [b"iris/log-gabor/1"]), "a template is in the clear"
        assert NAME.encode() not in saved
        client.delete_subject(NAME, request_id=f"last of {NAME}")
        cache.save()
        assert not left_in(bytes_in(tmp_path), pieces) and not any(mentions(database, number))
        assert [each.subject for each in client.identify(drawn(1, 2)).candidates] == ["stays"]


def test_purging_erases_from_postgresql_and_its_log(tmp_path):
    require(services.tool("postgres"), "PostgreSQL (run .ci/install-tools)")
    with tempfile.TemporaryDirectory() as folder, services.postgres_server(Path(folder)) as postgres:
        url = services.new_database(postgres)
        with (
            running_server(tmp_path, database_url=url, **LIGHT) as server,
            server.client() as client,
            psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as database,
        ):
            for statement in ("ALTER SYSTEM SET wal_recycle = off", "SELECT pg_reload_conf()"):
                database.execute(statement)
            live_a_life(client)
            number, pieces = traces(database)
            database.execute("ANALYZE")
            assert all(mentions(database, number))
            client.delete_subject(NAME)
            assert not any(mentions(database, number)) and left_in(bytes_in(Path(folder)), pieces)
            assert cli(tmp_path, "purge", BIOMUX_DATABASE_URL=url).status == 0
            for statement in ("SELECT pg_switch_wal()", "CHECKPOINT"):
                database.execute(statement)
            assert not left_in(bytes_in(Path(folder)), pieces)
            assert client.identify(drawn(2, 1)).subject == "stays"


def test_no_stray_copy_outlives_mass_expiry(tmp_path):
    """With this many, SQLite moves rows between pages, and `secure_delete` alone misses a few."""
    draw, settings = random.Random(0), Settings(data_dir=tmp_path)
    ages = {uuid.UUID(int=draw.getrandbits(128)).hex: draw.uniform(0, 4) for _ in range(6000)}
    entry = lambda: Entry("t", "", "t/1", Template(np.ones(4), 1, bytes(draw.randrange(300))))  # noqa: E731
    members = [Subject(name, (entry(),), 0, 0, time.time() - age * DAY_SECONDS) for name, age in ages.items()]
    with closing(Database(settings)) as database:
        store = Store(database, settings)
        export.restore(store, Gallery("visitors", policy=Policy(expire_days=1)), members)
        store.expire()
        while table_rewrite.take_step(database, at_once=True):
            pass
        database.empty_journal()
        staying = {subject.name for subject in export.all_subjects(store, store.galleries.get("visitors"))}
        content = bytes_in(tmp_path)
    assert {name for name, age in ages.items() if age < 0.99} <= staying
    assert max(ages[name] for name in staying) < 1
    assert {found.decode() for found in re.findall(rb"(?=([0-9a-f]{32}))", content)} & set(ages) == staying


def test_a_gallery_expires_its_subjects_on_every_replica(replicas):
    with on_both(replicas, expire_days=30) as (one, other, gallery):
        one.enroll("a", drawn(1), gallery=gallery)
        first = one.get_subject("a", gallery=gallery)
        assert first.expire_time.seconds - first.create_time.seconds == 30 * DAY_SECONDS
        one.enroll("a", drawn(1, 1), gallery=gallery)
        assert (
            one.get_subject("a", gallery=gallery).expire_time.ToNanoseconds()
            > first.expire_time.ToNanoseconds()
        )
        assert outcome(other.identify(drawn(1, 2), gallery=gallery)) == "MATCH a"
        for days in (-1, float("nan")):
            with refused("INVALID_ARGUMENT", "BAD_ARGUMENT"):
                one.update_gallery(gallery, expire_days=days)
        cli(replicas[0].data_dir, "galleries", "update", gallery, "--expire-days", 1e-7)
        eventually(lambda: not one.get_gallery(gallery).subject_count)
        assert not other.identify(drawn(1, 2), gallery=gallery).candidates
        assert cli(replicas[0].data_dir, "audit", "--gallery", gallery).out.count("ExpireSubject") == 1


@pytest.mark.parametrize("erased", [False, True])
def test_a_request_id_used_for_another_subject_is_an_error(client, gallery, erased):
    client.enroll("b", drawn(2), gallery=gallery)
    client.enroll("a", drawn(1), gallery=gallery, request_id="1")
    if erased:
        client.delete_subject("a", gallery=gallery, request_id="2")
        with refused("INVALID_ARGUMENT", "REQUEST_ID_REUSED"):
            client.delete_subject("b", gallery=gallery, request_id="2")
    with refused("INVALID_ARGUMENT", "REQUEST_ID_REUSED"):
        client.enroll("b", drawn(2, 1), gallery=gallery, request_id="1")
