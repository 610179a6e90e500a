"""Redis loses a node or its data, or moves a slot."""

import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from benchmarks import services
from benchmarks.fleet.callers import GALLERY
from benchmarks.fleet.rig import Fleet, new_folder, redis_client
from benchmarks.fleet.scene import Figures, Scene
from benchmarks.services import Service
from biomux.search.catch_up import shard_of
from biomux.settings import Settings

Batch = Callable[[list[Any]], list[Any]]
"""Picks the keys to move next."""

_MIGRATE_MS = 30_000
_CALLS_BETWEEN_KEYS = 12
"""Few, as each search of a parted shard waits for seconds."""


def seed_killed(scene: Scene[Fleet]) -> Figures:
    """The node that redis_url names, while it is a primary that holds a shard."""
    seed = scene.site.nodes[0]
    scene.tally.require(seed in scene.site.primaries(), "the seed node is a primary")
    if (source := _holder(scene.site, slot := _busy_slot(scene))) is not seed:
        _move(scene, slot, source, seed, _together)
    return _fail_over(scene, seed)


def primary_killed(scene: Scene[Fleet]) -> Figures:
    others = set(scene.site.primaries()) - {scene.site.nodes[0]}
    return _fail_over(scene, max(others, key=lambda node: len(redis_client(node).keys("biomux:search:*"))))


def flushed(scene: Scene[Fleet]) -> Figures:
    repairs = scene.site.metric("biomux_search_repairs_total")[0]
    scene.site.flush_redis()
    figures = scene.recover(time.monotonic())
    scene.tally.require(scene.site.metric("biomux_search_repairs_total")[0] > repairs, "the loss is noticed")
    return figures


def slot_moved(scene: Scene[Fleet]) -> Figures:
    """All of its few keys at once, as redis-cli does it. No call may fail."""
    scene.load.wait_for_service()
    before = len(scene.tally.errors)
    figures = _move_elsewhere(scene, _together)
    scene.tally.require(len(scene.tally.errors) == before, "no call fails")
    return figures


def slot_split(scene: Scene[Fleet]) -> Figures:
    """One key at a time: a shard's hash first, then its set first. Redis runs no script on a parted shard."""
    _move_elsewhere(scene, lambda keys: [min(keys, key=len)])
    return _move_elsewhere(scene, lambda keys: [max(keys, key=len)])


def _together(keys: list[Any]) -> list[Any]:
    return keys


def _fail_over(scene: Scene[Fleet], node: Service) -> Figures:
    """The node comes back, as a copy, only after service has."""
    fleet, copies = scene.site, len(scene.site.nodes) - len(scene.site.primaries())
    node.kill()
    start = time.monotonic()
    figures = scene.recover(start)
    scene.tally.require("REDIS_UNAVAILABLE" in scene.tally.reasons(), "searches miss the node")
    scene.let_pass()
    arguments, log = cast(Sequence[str], node.process.args), new_folder(fleet.stack) / "redis.log"
    again = services.running(arguments, node.port, log, redis_client(node).ping)
    fleet.nodes[fleet.nodes.index(node)] = fleet.stack.enter_context(again)
    services.wait_for_cluster(fleet.nodes, copies)
    return figures


def _busy_slot(scene: Scene[Fleet]) -> int:
    """That of a shard which stays in use, as it holds one of the streams' visitors."""
    query = (
        "SELECT uid, number FROM subjects JOIN galleries ON uid = gallery "
        "WHERE galleries.name = :gallery AND subjects.name = :name"
    )
    ((uid, number),) = scene.site.sql(query, gallery=GALLERY, name=scene.visitors.enrolled[0].name)
    tag = f"{{{uid}:{shard_of(number, Settings.model_fields['search_shards'].default)}}}"
    return int(_cluster(scene.site.primaries()[0], "KEYSLOT", tag))


def _holder(fleet: Fleet, slot: int) -> Service:
    return max(fleet.primaries(), key=lambda node: _cluster(node, "COUNTKEYSINSLOT", slot))


def _move_elsewhere(scene: Scene[Fleet], batch: Batch) -> Figures:
    source = _holder(scene.site, slot := _busy_slot(scene))
    target = next(node for node in scene.site.primaries() if node is not source)
    moved = _move(scene, slot, source, target, batch)
    return scene.recover(time.monotonic()) | {"keys_moved": moved}


def _move(scene: Scene[Fleet], slot: int, source: Service, target: Service, batch: Batch) -> int:
    """The load goes on after each step. A MIGRATE that fails, as with BUSYKEY, raises."""
    source_id, target_id = (_cluster(node, "MYID") for node in (source, target))
    _cluster(target, "SETSLOT", slot, "IMPORTING", source_id)
    _cluster(source, "SETSLOT", slot, "MIGRATING", target_id)
    scene.let_pass()
    moved: list[Any] = []
    while keys := _cluster(source, "GETKEYSINSLOT", slot, 10):
        redis_client(source).migrate("127.0.0.1", target.port, keys := batch(keys), 0, _MIGRATE_MS)
        moved += keys
        scene.load.let_pass(_CALLS_BETWEEN_KEYS)
    for node in dict.fromkeys([target, source, *scene.site.primaries()]):
        _cluster(node, "SETSLOT", slot, "NODE", target_id)
    scene.tally.require(
        sum("biomux:search:" in str(key) for key in moved) >= 2, "a shard's hash and set move"
    )
    return len(moved)


def _cluster(node: Service, *arguments: Any) -> Any:
    with redis_client(node) as client:
        return client.cluster(*arguments)
