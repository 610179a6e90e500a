"""One row is damaged, or one replica's key file is swapped."""

import json
import time
import uuid

from benchmarks.fleet import rig
from benchmarks.fleet.callers import GALLERY
from benchmarks.fleet.rig import Site
from benchmarks.fleet.scene import Figures, Scene
from benchmarks.fleet.tally import NOBODY, UNREADABLE, match
from biomux.private_files import write_private
from biomux.storage.store import KEY_FILE
from biomux_client import CallError

KEY_DIFFERS = "TEMPLATE_KEY_DIFFERS"


def damaged_row(scene: Scene[Site]) -> Figures:
    """An index that already holds the row may go on using it. Once it has read the damage, nobody is a NO_MATCH."""
    site, rules, watcher = scene.site, scene.load.rules, scene.load.watcher
    name, either = scene.sure_subject(), frozenset({NOBODY, UNREADABLE})

    def ask_for_them(*right: str) -> None:
        for client in site.clients:
            scene.tally.expect(watcher.ask(client, 0), set(right))

    ((sealed,),) = site.sql("SELECT templates FROM subjects WHERE name = :name", name=name)
    rules.nobody = either
    damaged = bytes(sealed[:-1]) + bytes([sealed[-1] ^ 1])
    site.sql("UPDATE subjects SET templates = :damaged WHERE name = :name", damaged=damaged, name=name)
    scene.let_pass()
    ask_for_them(match(name), UNREADABLE)
    with scene.load.paused():
        site.lose_indexes()
        ask_for_them(UNREADABLE)
        rules.nobody = frozenset({UNREADABLE})
    scene.let_pass()
    scene.wait_for_streams()
    scene.tally.require(_check(site) == (1, [name]), "`biomux check` names the row")
    rules.nobody = either
    scene.tally.require(_check(site, "--remove") == (0, [name]), "`biomux check --remove` removes it")
    start, rules.nobody = time.monotonic(), frozenset({NOBODY})
    del watcher.enrolled[0]
    return scene.recover(start)


def swapped_key(at: int, scene: Scene[Site]) -> Figures:
    """That replica must refuse to enroll. It may refuse other calls too, but the rest must not notice."""
    site, load, tally = scene.site, scene.load, scene.tally
    client, file = site.clients[at], site.replicas[at].running.data_dir / KEY_FILE
    others, real = [each for each in site.clients if each is not client], file.read_text()
    load.wait_for_service()
    load.rules.refusals, before = frozenset({KEY_DIFFERS}), len(tally.errors)
    write_private(file, rig.new_key())
    try:
        reason = str(client.enroll(uuid.uuid4().hex, load.watcher.people[0].enrolled, gallery=GALLERY))
    except CallError as error:
        reason = error.reason
    tally.require(reason == KEY_DIFFERS, f"it refuses to enroll, but said: {reason}")
    scene.meet(KEY_DIFFERS)
    scene.let_pass()
    if others:
        load.watcher.wait_for_service(others)
    tally.require(
        all(place == client.address for place, _ in tally.errors[before:]), "the others notice nothing"
    )
    write_private(file, real)
    figures = scene.recover(time.monotonic())
    scene.wait_for_streams()
    load.rules.refusals = frozenset()
    tally.require(_check(site) == (0, []), "every row can be read")
    return figures


def _check(site: Site, *options: str) -> tuple[int, list[str]]:
    """Its exit status, and the rows that it lists."""
    done = site.command("check", "--json", *options)
    return done.returncode, [each["name"] for each in json.loads(done.stdout)["unreadable"]]
