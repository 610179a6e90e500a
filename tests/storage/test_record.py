"""What is stored outlives the server, Redis, and a change of model."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import redis
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchmarks import services
from biomux.errors import Unavailable
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import metadata
from biomux.storage.values import Policy
from tests.admin_cli import cli
from tests.harness import calibrate_faces, drawn, face, metric, metrics, outcome, refused
from tests.shared import captures as sample
from tests.storage.replica import replica, save

LIGHT = {"plugins": "iris fusion"}


def found(server, *persons):
    with server.client() as client:
        return [client.identify(drawn(person, 1)).subject for person in persons]


def enroll(server, *persons):
    with server.client() as client:
        assert [client.enroll(f"p{person}", drawn(person)).subject for person in persons] == [
            f"p{p}" for p in persons
        ]


def test_the_migrations_build_the_schema(tmp_path):
    with closing(Database(Settings(data_dir=tmp_path))) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_killed_server_loses_nothing_and_refuses_to_start_without_its_key_or_on_a_newer_format(tmp_path):
    with running_server(tmp_path, **LIGHT) as server, server.client() as client:
        enroll(server, 1, 2, 3)
        client.delete_subject("p2")
        key = server.key
        server.process.kill()
    (tmp_path / "template.keys").rename(tmp_path / "elsewhere")
    with pytest.raises(Unavailable, match="holds no key"), running_server(tmp_path, **LIGHT):
        pass
    (tmp_path / "elsewhere").rename(tmp_path / "template.keys")
    with running_server(tmp_path, **LIGHT) as server:
        assert (found(server, 1, 2, 3), server.key) == (["p1", "", "p3"], key)
    with closing(sqlite3.connect(tmp_path / "biomux.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Unavailable, match="newer Biomux"), running_server(tmp_path, **LIGHT):
        pass


def test_a_write_on_one_server_holds_at_once_on_another(tmp_path):
    with (
        running_server(tmp_path, **LIGHT) as one,
        running_server(tmp_path, **LIGHT) as other,
        one.client() as client,
    ):
        for person in range(5):
            enroll(one, person)
            assert found(other, person) == [f"p{person}"]
            client.enroll(f"p{person}", drawn(person + 10), replace=True)
            assert found(other, person, person + 10) == ["", f"p{person}"]
            client.delete_subject(f"p{person}")
            assert found(other, person + 10) == [""]


def test_redis_caches_templates_and_losing_it_loses_nobody(tmp_path, redis_server):
    settings = {"redis_url": f"redis://{redis_server.address}", **LIGHT}
    cache = redis.Redis("127.0.0.1", redis_server.port)
    with running_server(tmp_path / "data", **settings) as server, server.client() as client:
        enroll(server, 1, 2, 3)
        client.delete_subject("p3")
        assert cache.dbsize() == 2
    with running_server(tmp_path / "data", **settings) as server:
        assert metrics(server, "biomux_cache_reads_total", result="miss") == [0]
        assert metric(server, "biomux_cache_reads_total", result="hit") >= 2
        assert found(server, 1, 2, 3) == ["p1", "p2", ""]
        cache.flushall()
    with running_server(tmp_path / "data", **settings) as server:
        assert (found(server, 1, 2), cache.dbsize()) == (["p1", "p2"], 2)
        redis_server.stop()
        enroll(server, 4)
        assert found(server, 1, 4) == ["p1", "p4"]
        assert metric(server, "biomux_cache_errors_total") > 0
        with services.redis_server(tmp_path, redis_server.port):
            assert found(server, 1, 4) == ["p1", "p4"]


def test_an_unknown_model_decides_nothing_until_calibrated_and_never_meets_older_templates(tmp_path, models):
    with (
        running_server(tmp_path, models_dir=models, plugins="face fusion") as server,
        server.client() as client,
    ):
        client.update_gallery("default", skip_liveness=True)
        client.enroll("a", face(0))
    other = shutil.copytree(models, tmp_path / "models", copy_function=shutil.copyfile)
    with (other / "edgeface_xs.onnx").open("ab") as model:
        model.write(b"\x32\x01x")  # a doc_string: the same network, another file
    with (
        running_server(tmp_path, models_dir=other, plugins="face fusion") as server,
        server.client() as client,
    ):
        calls = [client.identify, lambda probe: client.verify("a", probe)]
        for call in [*calls, lambda probe: client.compare([face(0)], [probe])]:
            with refused("FAILED_PRECONDITION", "NOT_CALIBRATED"):
                call(face(0, 1))
        calibrate_faces(tmp_path, other, tmp_path / "strangers")
        figures = cli(
            tmp_path,
            "eval",
            sample("face/vidtimit"),
            "--trait",
            "face",
            "--gallery",
            "default",
            "--json",
            BIOMUX_MODELS_DIR=other,
        )
        assert (figures.json["at_score"]["4"]["fmr"], figures.json["at_score"]["4"]["fnmr"]) == (0, 0)
        assert [outcome(client.compare([face(0)], [face(n, 1)])) for n in (0, 1)] == ["MATCH", "NO_MATCH"]
        for call in calls:
            with refused("FAILED_PRECONDITION", "SPACE_CHANGED"):
                call(face(0, 1))
        client.enroll("a", face(0))
        decision = client.identify(face(0, 1))
        assert outcome(decision) == "MATCH a" and decision.calibration.name.startswith("face-default-")


def test_no_statement_needs_a_later_sqlite_than_3_34(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    statements = []
    with replica(tmp_path) as store:
        sa.event.listen(
            store.database._engine.pool, "before_cursor_execute", lambda *call: statements.append(call[2])
        )
        store.galleries.create("g", Policy())
        save(store, "a", 1)
        store.subjects.delete("g", "a")
    assert [each for each in statements if "INSERT INTO subjects" in each]
    assert not [each for each in statements if "RETURNING" in each]


def test_postgresql_runs_at_read_committed_whatever_its_default(tmp_path, postgres_url):
    strict = postgres_url + "?options=-cdefault_transaction_isolation%3Dserializable"
    with replica(tmp_path, database_url=strict) as store, store.database.writing() as connection:
        shown = [
            connection.exec_driver_sql(f"SHOW {each}transaction_isolation").scalar()
            for each in ("default_", "")
        ]
    assert shown == ["serializable", "read committed"]
