"""An older copy of the database is restored under running servers, and the model goes back with it."""

import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks import services
from benchmarks.fleet.callers import GALLERY, Caller, Model
from benchmarks.fleet.rig import Site
from benchmarks.fleet.scene import Figures, Scene
from benchmarks.services import wait_until

Restore = Callable[[Scene[Site], Path, Callable[[], None]], None]
"""Its last argument lets the callers write again, and is called once the present data is out of their reach."""

_STAGES = (" TABLE DATA ", " CONSTRAINT ", " INDEX ", " FK CONSTRAINT ")
_CALLS_IN_A_STAGE, _ERRORS_IN_A_STAGE = 60, 6
_PIECES, _PIECE_SECONDS = 20, 0.2


class Copy(NamedTuple):
    file: Path
    revision: int
    models: dict[Caller, Model]


def older(restore: Restore, scene: Scene[Site]) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        with scene.load.paused():
            copy = _copy(scene, Path(folder, "older"))
        scene.let_pass()
        with scene.load.paused():
            _toggle(scene.load.workers[0], 2)
            scene.tally.require(_revision(scene.site) > copy.revision, "the copy's revision is lower")
            _expect(scene, copy)
        restore(scene, copy.file, partial(_rewind, scene))
        return scene.recover(time.monotonic())


def caught_up(restore: Restore, lead: int, scene: Scene[Site]) -> Figures:
    """The copy has other writes than the servers last saw, and `lead` more of them.

    That is what a replica finds which was away while a restored database was written to. Here one copy is restored
    to fork the history, and then a copy of the abandoned branch. Nothing is written until everyone was asked for.
    """
    load, writes = scene.load, 3
    with tempfile.TemporaryDirectory() as folder:
        with load.paused():
            fork = _copy(scene, Path(folder, "fork"))
            _toggle(load.workers[0], writes + lead)
            branch = _copy(scene, Path(folder, "branch"))
            _expect(scene, fork)
        restore(scene, fork.file, lambda: None)
        with load.paused():
            _rewind(scene)
            _toggle(load.workers[1], writes)
            load.audit()
            scene.tally.require(branch.revision == _revision(scene.site) + lead, "the revision has caught up")
            _expect(scene, branch)
        restore(scene, branch.file, lambda: None)
        end = time.monotonic()
        with load.paused():
            _rewind(scene)
            load.audit()
        return scene.recover(end)


def by_backup_api(scene: Scene[Site], file: Path, rewind: Callable[[], None]) -> None:
    """As sqlite3's `.restore` does it."""
    _copy_sqlite(file, scene.site.url.database or "")
    rewind()


def by_recreating(scene: Scene[Site], file: Path, rewind: Callable[[], None]) -> None:
    """Drop, create and pg_restore, which is held up before each of its stages as a large restore would be."""
    site, tally, name = scene.site, scene.tally, scene.site.url.database
    _run(site, "dropdb", "--force", name)
    rewind()
    _run(site, "createdb", name)
    entries = [line for line in _run(site, "pg_restore", "--list", file).splitlines() if line[0] != ";"]
    starts = [next(at for at, line in enumerate(entries) if stage in line) for stage in _STAGES]
    for start, end in pairwise([0, *starts, len(entries)]):
        calls, errors = tally.calls + _CALLS_IN_A_STAGE, len(tally.errors) + _ERRORS_IN_A_STAGE
        wait_until(lambda: tally.calls >= calls or len(tally.errors) >= errors, "calls")  # noqa: B023
        (stage := file.with_suffix(".list")).write_text("\n".join(entries[start:end]))
        _restore(scene, ["--use-list", stage], file, 1)
    orphans = site.sql("SELECT 1 FROM requests WHERE subject NOT IN (SELECT number FROM subjects)")
    tally.require(not orphans, "no deletion gets in before the foreign keys that it needs")


def by_cleaning(scene: Scene[Site], file: Path, rewind: Callable[[], None]) -> None:
    """One `pg_restore --clean`, which reads the dump slowly. A dump may hold a rewrite's table that has since gone."""

    def table() -> object:
        return scene.site.sql("SELECT CAST(to_regclass('galleries') AS oid)")[0][0]

    before = table()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(_restore, scene, ["--clean", "--if-exists"], file, _PIECES)
        wait_until(lambda: run.done() or table() != before, "the tables to be dropped")
        rewind()
        run.result()


def _expect(scene: Scene[Site], copy: Copy) -> None:
    """While the load is paused. The callers then only read, until they are rewound."""
    scene.tally.require(
        any(each.enrolled != model for each, model in copy.models.items()), "the copy differs"
    )
    for caller, model in copy.models.items():
        caller.restoring = dict(model)


def _rewind(scene: Scene[Site]) -> None:
    with scene.load.paused():
        for caller in scene.load.callers:
            caller.rewind()


def _toggle(caller: Caller, writes: int) -> None:
    for person in range(writes):
        caller.toggle(person % len(caller.people))


def _copy(scene: Scene[Site], file: Path) -> Copy:
    """While the load is paused."""
    if scene.site.direct_url:
        _run(
            scene.site, "pg_dump", "--format=custom", "--compress=0", "--file", file, scene.site.url.database
        )
    else:
        _copy_sqlite(scene.site.url.database or "", file)
    return Copy(file, _revision(scene.site), {each: dict(each.enrolled) for each in scene.load.callers})


def _revision(site: Site) -> int:
    return int(site.sql("SELECT revision FROM galleries WHERE name = :name", name=GALLERY)[0][0])


def _copy_sqlite(source: Path | str, target: Path | str) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _restore(scene: Scene[Site], options: Sequence[object], file: Path, pieces: int) -> None:
    command, dump = (
        _tool(scene.site, "pg_restore", "--dbname", scene.site.url.database, *options),
        file.read_bytes(),
    )
    size = len(dump) // pieces + 1
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, bufsize=0) as process,
    ):
        assert process.stdin
        with suppress(BrokenPipeError):  # it may need only the dump's start
            for start in range(0, len(dump), size):
                time.sleep(_PIECE_SECONDS if start else 0)
                process.stdin.write(dump[start : start + size])
        process.stdin.close()
        failed = process.wait(services.START_SECONDS)
        log.seek(0)
        scene.tally.require(not failed, f"pg_restore succeeds: {log.read(1000).decode(errors='replace')}")


def _run(site: Site, name: str, *arguments: object) -> str:
    return subprocess.check_output(_tool(site, name, *arguments), text=True, timeout=services.START_SECONDS)


def _tool(site: Site, name: str, *arguments: object) -> list[str]:
    url = site.url
    return list(
        map(str, [services.tool(name), "-h", url.host, "-p", url.port, "-U", url.username, *arguments])
    )
