"""The rewrite that follows an erasure leaves no byte of it, and changes nothing else, whatever happens meanwhile."""

import random
from pathlib import Path

import pytest
import sqlalchemy as sa

from biomux.errors import Unavailable
from biomux.security.lockout import Lockout
from biomux.storage.sql import history, table_rewrite
from biomux.storage.sql.schema import deletions, failures, past_marks, subjects
from biomux.storage.values import Policy
from tests.admin_cli import bytes_in
from tests.storage.replica import found, replica, save


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.setattr(table_rewrite, "PAGE", 3)
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    with replica(tmp_path, database_url=url and url.replace("postgresql+psycopg", "postgres")) as opened:
        opened.galleries.create("g", Policy())
        yield opened


def rows(store, table=subjects):
    with store.database.reading() as connection:
        return sorted(connection.execute(sa.select(table)).all())


def step(store):
    return table_rewrite.take_step(store.database, at_once=True)


def finish(store):
    assert any(not step(store) for _ in range(100))
    store.database.empty_journal()


def table_bytes(store):
    if store.database.file:
        return bytes_in(store.database.file.parent)
    with store.database.reading() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        place = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        folder, oid = connection.exec_driver_sql(place).one()
    return bytes_in(Path(folder, "base", str(oid)))


def layout(store):
    with store.database.reading() as connection:
        schema = sa.inspect(connection)
        named = not store.database.file
        return {
            table: (
                sorted(
                    (each["name"] * named, each["column_names"], each["unique"])
                    for each in schema.get_indexes(table)
                ),
                sorted(
                    (
                        each["name"] or "",
                        each["constrained_columns"],
                        each["referred_table"],
                        str(each["options"].get("ondelete")),
                    )
                    for each in schema.get_foreign_keys(table)
                ),
                schema.get_pk_constraint(table),
                [(each["name"], each["default"]) for each in schema.get_columns(table)],
            )
            for table in schema.get_table_names()
        }


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_writes_between_its_steps(store, seed):
    draw, before, erased, numbers, rewrites = random.Random(seed), layout(store), set(), set(), 0
    store.galleries.create("other", Policy())
    for turn in range(150):
        gallery = draw.choice(["g", "other"])
        names = [each.name for each in store.subjects.page(store.galleries.get(gallery), "", 100)]
        match draw.choice([*["enroll"] * 8, *["again", "delete", "merge"] * 2, "empty"]):
            case "enroll":
                save(store, name := f"person-{turn:03}-{seed}", turn, gallery)
                number = store.subjects.get(store.galleries.get(gallery), name).number
                assert number not in numbers
                numbers.add(number)
            case "again" if names:
                save(store, draw.choice(names), turn, gallery)
            case "delete" if names:
                store.subjects.delete(gallery, names[-1])
                erased.add(names[-1])
            case "merge" if names[1:]:
                store.subjects.merge(gallery, names[-1], names[0], lambda kept, moved: kept + moved)
                erased.add(names[0])
            case "empty" if gallery == "other":
                store.delete_gallery(gallery, force=True)
                store.galleries.create(gallery, Policy())
                erased.update(names)
        expected = rows(store)
        rewrites += step(store) and not table_rewrite.owed_for_seconds(store.database)
        assert rows(store) == expected
    finish(store)
    content = table_bytes(store)
    assert rewrites and layout(store) == before
    assert not [name for name in erased if name.encode() in content]
    assert all(row.name.encode() in content for row in rows(store))
    last = store.subjects.page(store.galleries.get("g"), "", 1)[0]
    Lockout(store.database).settle(Policy(), last.number, matched=False)
    store.subjects.delete("g", last.name)
    assert not rows(store, failures)


def test_a_row_that_is_removed_by_hand_meanwhile_stays_removed(store):
    for number in range(9):
        save(store, str(number), number)
    store.subjects.delete("g", "8")
    step(store), step(store)
    with store.database.writing() as connection:
        connection.execute(subjects.delete().filter_by(name="0"))
    finish(store)
    assert [row.name for row in rows(store)] == list("1234567")


def test_a_long_read_puts_the_erasure_off_and_holds_up_no_write(store):
    for name in ("stays", "erased-7f3a"):
        save(store, name, 1)
    with store.database.reading() as reader:
        if store.database.file:
            reader.exec_driver_sql("BEGIN")
        reader.execute(sa.select(subjects)).all()
        store.subjects.delete("g", "erased-7f3a")
        try:
            finish(store)
        except Unavailable:
            assert not store.database.file
        save(store, "later", 2)
        assert b"erased-7f3a" in table_bytes(store)
        reader.rollback()
    finish(store)
    assert b"erased-7f3a" not in table_bytes(store) and found(store, 2) == ["later"]


def test_old_deletions_are_pruned_and_an_index_from_their_time_is_read_anew(store, monkeypatch):
    save(store, "a", 1)
    assert found(store, 1) == ["a"]
    store.subjects.delete("g", "a")
    save(store, "b", 2)
    store.prune()
    assert rows(store, deletions)
    finish(store)
    monkeypatch.setattr(history, "KEPT_SECONDS", 0)
    store.prune()
    assert not rows(store, deletions) + rows(store, past_marks)
    assert (found(store, 1), found(store, 2)) == ([], ["b"])
