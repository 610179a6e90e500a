"""Deletions must stall nobody, and their bytes must leave the database's files by themselves."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.fleet.callers import GALLERY
from benchmarks.fleet.rig import Site
from benchmarks.fleet.scene import Figures, Scene
from benchmarks.services import wait_until
from biomux.storage.sql import table_rewrite
from biomux.storage.values import Policy

READER_SECONDS = 15
DELETIONS = 10
BALLAST, BALLAST_SUBJECTS = "ballast", 4 * table_rewrite.PAGE
"""A second gallery, so that a rewrite takes several steps with calls between them."""
_ASK_SECONDS = 0.25


def long_reader(scene: Scene[Site]) -> Figures:
    """On SQLite, as an export or `biomux audit | less` is. A call that waited for the reader would end after it."""
    tally = scene.tally
    scene.load.wait_for_service()
    with closing(sqlite3.connect(scene.site.url.database or "", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM subjects").fetchall()
        start, errors, calls = time.monotonic(), len(tally.errors), len(tally.answered)
        before = tally.writes.count("delete_subject")
        time.sleep(READER_SECONDS)
        wait_until(lambda: tally.writes.count("delete_subject") >= before + DELETIONS, "deletions")
        with scene.load.paused():  # so that every call has ended
            deletions, slowest = tally.writes.count("delete_subject") - before, max(tally.answered[calls:])
        held = time.monotonic() - start
    tally.require(
        len(tally.errors) == errors and slowest < READER_SECONDS / 2, "no call waits for the reader"
    )
    return {"reader_seconds": held, "deletions": deletions, "slowest_call_seconds": slowest}


def rewrite(scene: Scene[Site]) -> Figures:
    site, tally, name = scene.site, scene.tally, scene.sure_subject()
    add_ballast(scene)
    ((sealed,),) = site.sql("SELECT templates FROM subjects WHERE name = :name", name=name)
    traces = [name.encode(), bytes(sealed[16:48])]
    tally.require(_found(site, traces) == len(traces), "the id and templates are in the files at first")
    errors, calls = len(tally.errors), len(tally.answered)
    scene.load.watcher.toggle(0)
    deleted, owed = time.time(), "SELECT 1 FROM erasures WHERE time <= :deleted"
    tally.require(site.sql(owed, deleted=deleted), "a rewrite is owed")
    wait_until(lambda: not site.sql(owed, deleted=deleted), "the rewrite", _ASK_SECONDS)
    rewritten = time.time()
    # SQLite's journal is emptied by a job of its own.
    wait_until(lambda: not _found(site, traces), "the bytes to leave the files", _ASK_SECONDS)
    gone = time.time()
    scene.let_pass()
    tally.require(len(tally.errors) == errors, "no call fails")
    kept = site.sql(
        "SELECT 1 FROM subjects JOIN galleries g ON uid = gallery WHERE g.name = :name", name=BALLAST
    )
    tally.lost |= {f"{BALLAST} {number}" for number in range(len(kept), BALLAST_SUBJECTS)}
    return {
        "rewritten_after_seconds": rewritten - deleted,
        "bytes_gone_after_seconds": gone - deleted,
        "slowest_call_seconds": max(tally.answered[calls:]),
    }


def add_ballast(scene: Scene[Site]) -> None:
    with scene.site.store() as store, scene.load.paused():
        if not store.galleries.page(among=[BALLAST]):
            entries = store.subjects.get(
                store.galleries.get(GALLERY), scene.visitors.enrolled[0].name
            ).entries
            store.galleries.create(BALLAST, Policy())
            for number in range(BALLAST_SUBJECTS):
                store.subjects.save(BALLAST, str(number), lambda *_: entries)


def _found(site: Site, traces: Sequence[bytes]) -> int:
    """How many are in SQLite's file and journal, or in PostgreSQL's tables and indexes. Its WAL is not searched."""
    if site.direct_url:
        site.sql("CHECKPOINT")
        ((data, oid),) = site.sql(
            "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        )
        files = list(Path(data, "base", str(oid)).iterdir())
    else:
        files = [Path(f"{site.url.database}{end}") for end in ("-wal", "")]  # the order in which pages move
    found = set()
    for file in files:
        with suppress(FileNotFoundError):
            content = file.read_bytes()
            found |= {trace for trace in traces if trace in content}
    return len(found)
