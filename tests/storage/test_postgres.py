"""Replicas that start at once, disagree on their key, freeze, or lose their connections."""

from contextlib import closing
from multiprocessing import get_context

import psycopg
import pytest

from biomux.errors import BiomuxError, NotConfigured, Unavailable
from biomux.security.api_keys import ApiKeys
from biomux.settings import Settings
from biomux.storage import key_rotation
from biomux.storage.sql.database import Database
from biomux.storage.sql.galleries import locked_gallery
from biomux.storage.store import Store
from biomux.storage.values import Policy


def connect(url):
    return psycopg.connect(url.replace("+psycopg", ""), autocommit=True)


def start(settings, together, results):
    together.wait(120)
    try:
        database = Database(settings)
        store = Store(database, settings)
        ApiKeys(database).keep_local(settings.data_dir / "local.key")
        results.put(store.vault.key_ids()[0].hex())
    except Exception as error:
        results.put(error.reason if isinstance(error, BiomuxError) else repr(error))


def start_at_once(url, folders):
    """The template key that each ends up with, or its error. Alembic is not for threads, so these are processes."""
    spawn = get_context("spawn")
    together, results = spawn.Barrier(len(folders)), spawn.Queue()
    processes = [
        spawn.Process(target=start, args=(Settings(data_dir=folder, database_url=url), together, results))
        for folder in folders
    ]
    for process in processes:
        process.start()
    found = [results.get(timeout=180) for _ in processes]
    for process in processes:
        process.join()
    return found


def test_replicas_that_start_at_once_agree_on_one_format_and_one_key(postgres_url, tmp_path):
    (key_id,) = set(start_at_once(postgres_url, [tmp_path] * 3))
    with connect(postgres_url) as sql:
        assert sql.execute("SELECT key_id FROM sealing_key").fetchall() == [(key_id,)]
        assert sql.execute("SELECT count(*) FROM api_keys").fetchone() == (1,)


def test_of_replicas_with_key_files_of_their_own_only_one_starts(postgres_url, tmp_path):
    found = start_at_once(postgres_url, [tmp_path / "a", tmp_path / "b"])
    assert sum(each in ("TEMPLATE_KEY_DIFFERS", "TEMPLATE_KEY_MISSING") for each in found) == 1, found


def test_a_key_file_that_is_missing_or_left_behind_by_a_rotation_is_named(postgres_url, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres_url)
    elsewhere = settings.model_copy(update={"template_keys": tmp_path / "copy"})
    with closing(Database(settings)) as database:
        first = Store(database, settings)
        with pytest.raises(NotConfigured, match="needs the same file"):
            Store(database, elsewhere)
        (tmp_path / "copy").write_text(first.vault.path.read_text())
        second = Store(database, elsewhere)
        first.vault.add_key()
        list(key_rotation.reseal(first))
        with pytest.raises(NotConfigured, match=f"{first.vault.key_ids()[0].hex()}, which .*copy lacks"):
            second.subjects.check_key()
        (tmp_path / "copy").write_text(first.vault.path.read_text())
        second.subjects.check_key()
        assert second.vault.key_ids() == first.vault.key_ids()


@pytest.fixture
def store(postgres_url, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres_url)
    with closing(Database(settings)) as database:
        (opened := Store(database, settings)).galleries.create("g", Policy())
        yield opened


@pytest.fixture
def impatient(store, postgres_url):
    with closing(Database(Settings(database_url=postgres_url, database_timeout_seconds=0.2))) as database:
        yield database


def test_connections_that_died_in_the_pool_fail_no_call(store, postgres_url):
    with connect(postgres_url) as sql:
        ours = "datname = current_database() AND application_name = 'biomux'"
        assert sql.execute(
            f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {ours}"
        ).fetchall()
    assert store.galleries.get("g").name == "g"


def test_a_write_gives_up_on_a_lock_that_is_never_released(store, impatient):
    with store.database.writing() as holder:
        locked_gallery(holder, "g")
        with pytest.raises(Unavailable), impatient.writing() as waiter:
            locked_gallery(waiter, "g")


def test_a_replica_that_freezes_in_mid_write_loses_its_lock(store, impatient):
    with pytest.raises(Unavailable), impatient.writing() as frozen:
        locked_gallery(frozen, "g")
        store.subjects.save("g", "ada", lambda *_: [])
    assert store.galleries.get("g").subject_count == 1
