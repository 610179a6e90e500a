"""The search in Redis gives what the search in memory gives, whatever Redis has lost, or else an error."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest
import redis

from benchmarks import services
from biomux.errors import BiomuxError
from biomux.sdk import Template, unit
from biomux.search import selection
from biomux.search.indexes import Indexes
from biomux.search.memory import local_index
from biomux.search.redis import redis_index
from biomux.serving.jobs import search_jobs
from biomux.serving.scheduler import Scheduler
from biomux.settings import Settings
from biomux.storage import key_rotation
from biomux.storage.details import DetailsChange
from biomux.storage.redis import change_feed
from biomux.storage.redis.connection import RedisConnection
from biomux.storage.sql import subjects
from biomux.storage.sql.database import Database
from biomux.storage.store import Store
from biomux.storage.values import Entry, Policy
from tests.harness import eventually

WIDTH = 48


class Replica(Store):
    def __init__(self, database, settings):
        super().__init__(database, settings)
        self.indexes = Indexes(self, settings)

    def erase_subject(self, gallery, name):
        self.subjects.delete(gallery, name)
        self.indexes.follow(gallery)

    def erase_gallery(self, name):
        self.indexes.erase(self.delete_gallery(name, force=True))


@pytest.fixture
def open_store(tmp_path, on_cluster):
    """Each is a replica of one database."""
    with ExitStack() as stack:

        def opened(**changes):
            settings = Settings(data_dir=tmp_path, **on_cluster | {"search_shards": 5} | changes)
            return Replica(stack.enter_context(closing(Database(settings))), settings)

        opened().galleries.create("g", Policy())
        yield opened


@pytest.fixture
def cluster(redis_cluster):
    with redis.RedisCluster("127.0.0.1", redis_cluster[0].port) as client:
        client.flushall()
        yield client


def key(seed):
    return unit(np.random.default_rng(seed).normal(size=WIDTH)).astype(np.float32)


def save(store, name, *seeds, position="", gallery="g"):
    entries = [Entry("t", position, "t/1", Template(key(seed), 1)) for seed in seeds]
    store.subjects.save(gallery, str(name), lambda *_: entries)


def nearest(store, seed, count=1, position="", gallery="g"):
    """By name, the cosine. A vector whose subject is gone shows as None."""
    found = store.galleries.get(gallery)
    index = store.indexes.current(found)
    if not (keys := index.spaces().get("t/1")):
        return {}
    numbers, cosines = keys.nearest(key(seed), position, count)
    names = {subject.number: subject.name for subject in index.subjects(found, numbers.tolist())}
    return {names.get(number): cosine for number, cosine in zip(numbers.tolist(), cosines, strict=True)}


def search_keys(cluster):
    return sorted(cluster.scan_iter("biomux:search:*"))


def vectors(cluster):
    names = [name for name in search_keys(cluster) if not name.endswith(b"}")]
    return [
        np.array(cluster.vset().vemb(name, element))
        for name in names
        for element in cluster.execute_command("VRANDMEMBER", name, 1000)
    ]


@contextmanager
def fails(reason):
    with pytest.raises(BiomuxError) as caught:
        yield
    assert caught.value.reason == reason


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_writes_and_losses_leaves_both_searches_alike(open_store, cluster, monkeypatch, seed):
    monkeypatch.setattr(redis_index, "PAGE", 4)
    draw, stores, memory = random.Random(seed), [open_store(), open_store()], open_store(search="memory")
    enrolled, earlier = set(), {}
    for _ in range(120):
        store, name, names = draw.choice(stores), draw.randrange(25), search_keys(cluster)
        match draw.choice([*["save"] * 5, "delete", "flush", "evict", "remember", "roll back"]):
            case "save":
                seeds = draw.sample(range(1000), draw.randint(1, 3))
                save(store, name, *seeds, position=draw.choice(["", "left", "right"]))
                enrolled.add(name)
            case "delete" if name in enrolled:
                store.erase_subject("g", str(name))
                enrolled.remove(name)
            case "flush":
                cluster.flushall(target_nodes=draw.choice(cluster.get_primaries()))
            case "evict" if names:
                cluster.delete(draw.choice(names))
            case "remember":
                earlier = {each: cluster.dump(each) for each in names}
            case "roll back":  # a copy that lacks the latest writes takes over one shard
                tag = f":{draw.randrange(5)}}}".encode()
                for each in filter(lambda each: tag in each, names):
                    cluster.delete(each)
                for each in filter(lambda each: tag in each, earlier):
                    cluster.restore(each, 0, earlier[each])
        probe = (draw.randrange(1000), 30, draw.choice(["", "left"]))
        assert nearest(draw.choice(stores), *probe) == pytest.approx(nearest(memory, *probe), abs=0.02)


def test_replicas_that_repair_at_once_miss_nobody_who_is_being_rewritten(open_store, cluster, monkeypatch):
    monkeypatch.setattr(redis_index, "PAGE", 8)
    stores = [open_store() for _ in range(3)]
    for name in range(24):
        save(stores[0], name, name)

    def work(turn):
        if turn % 15 == 0:
            cluster.flushall()
        save(stores[turn % 3], turn % 24, turn % 24, 100 + turn)
        return list(nearest(stores[(turn + 1) % 3], 7 * turn % 24))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(90))) == [[str(7 * turn % 24)] for turn in range(90)]


@pytest.mark.parametrize("search", ["memory", "redis"])
@pytest.mark.parametrize("earlier_writes", range(4))
def test_a_merge_at_the_edge_of_a_page_loses_neither_of_its_changes(
    open_store, cluster, monkeypatch, search, earlier_writes
):
    monkeypatch.setattr(redis_index, "PAGE", 3)
    monkeypatch.setattr(local_index, "PAGE", 3)
    store = open_store(search=search, search_shards=1)
    save(store, "kept", 1)
    save(store, "duplicate", 2)
    assert list(nearest(store, 2)) == ["duplicate"]
    for name in range(earlier_writes):
        save(store, name, 10 + name)
    store.subjects.merge("g", "kept", "duplicate", lambda kept, moved: kept + moved)
    found = nearest(store, 2, 10)
    assert None not in found and found["kept"] == pytest.approx(1, abs=0.02)


def test_a_subject_with_many_templates_crowds_nobody_out(open_store):
    store = open_store(search_shards=1)
    save(store, "many", *[0] * 100)
    save(store, "one", 1)
    assert list(nearest(store, 0, 2)) == ["many", "one"]


def test_redis_sees_each_gallery_turned_its_own_way_and_deletion_erases_it(open_store, cluster):
    store = open_store()
    store.galleries.create("other", Policy())
    for gallery in ("g", "other"):
        save(store, "a", 1, gallery=gallery)
        assert nearest(store, 1, gallery=gallery) == pytest.approx({"a": 1}, abs=0.01)
    one, other = vectors(cluster)
    assert max(abs(one @ key(1)), abs(other @ key(1)), abs(one @ other)) < 0.75
    assert all(cluster.ttl(name) > 0 for name in search_keys(cluster))
    store.erase_subject("g", "a")
    assert len(vectors(cluster)) == 1
    store.erase_gallery("g")
    store.erase_gallery("other")
    assert not list(cluster.scan_iter())


def test_a_long_rebuild_is_an_error_until_it_is_done(open_store, cluster, monkeypatch):
    monkeypatch.setattr(redis_index, "PAGE", 4)
    monkeypatch.setattr(redis_index, "MOST_LAG_IN_A_CALL", 5)
    store = open_store()
    for name in range(20):
        save(store, name, name)
        assert list(nearest(store, name)) == [str(name)]
    cluster.flushall()
    gallery = store.galleries.get("g")
    for _ in range(3):
        with fails("SEARCH_REBUILDING"):
            nearest(store, 19)
        assert not store.indexes.held(gallery).repair(gallery)
    assert any(store.indexes.held(gallery).repair(gallery) for _ in range(3))
    assert list(nearest(store, 19)) == ["19"]


def test_a_worker_rebuilds_a_flushed_search_that_nobody_asks_for(open_store, cluster, monkeypatch):
    monkeypatch.setattr(redis_index, "PAGE", 4)
    store, scheduler = open_store(), Scheduler()
    for name in range(20):
        save(store, name, name)
    cluster.flushall()
    store.indexes.held(store.galleries.get("g"))
    scheduler.start(*search_jobs(Settings(), store.indexes))
    try:
        eventually(lambda: len(vectors(cluster)) == 20)
    finally:
        scheduler.stop()


def test_without_redis_a_search_is_an_error_and_deletions_wait_for_it(open_store, redis_server, tmp_path):
    store = open_store(redis_url=f"redis://{redis_server.address}", redis_cluster=False)
    client = redis.Redis("127.0.0.1", redis_server.port)
    store.galleries.create("doomed", Policy())
    for gallery, name in (("g", 1), ("g", 2), ("doomed", 3)):
        save(store, name, name, gallery=gallery)
    store.indexes.refresh()
    client.save()
    redis_server.stop()
    with fails("REDIS_UNAVAILABLE"):
        nearest(store, 1)
    store.erase_subject("g", "2")
    store.erase_gallery("doomed")
    save(store, 4, 4)
    with fails("REDIS_UNAVAILABLE"):
        nearest(store, 4)
    with services.redis_server(tmp_path, redis_server.port):
        assert len(vectors(client)) == 3
        store.indexes.refresh()
        assert len(vectors(client)) == 2 and set(nearest(store, 1, 5)) == {"1", "4"}


def test_a_retired_key_or_another_number_of_shards_rebuilds_and_leaves_nothing_old(open_store, cluster):
    store = open_store()
    for name in range(10):
        save(store, name, name)
    store.indexes.refresh()
    before = np.array(vectors(cluster))
    store.vault.add_key()
    list(key_rotation.reseal(store))
    assert list(nearest(store, 3)) == ["3"] and (before @ vectors(cluster)[0]).max() > 0.99
    assert key_rotation.retire(store)
    assert list(nearest(store, 3)) == ["3"] and (before @ np.array(vectors(cluster)).T).max() < 0.9
    assert list(nearest(open_store(search_shards=2), 3)) == ["3"] and len(vectors(cluster)) == 10


@pytest.mark.parametrize("most_draws", [25, 1000])
def test_a_sample_is_drawn_from_all_who_are_left(open_store, monkeypatch, most_draws):
    monkeypatch.setattr(subjects, "_MOST_DRAWS", most_draws)
    store = open_store()
    for name in [*range(30), *range(10)]:
        save(store, name, name)
    store.erase_subject("g", "20")
    gallery = store.galleries.get("g")
    samples = [{each.name for each in store.subjects.random(gallery, 5, seed)} for seed in range(60)]
    assert {len(each) for each in samples} == {5}
    assert set().union(*samples) == set(map(str, range(30))) - {"20"}


def test_the_feed_names_the_galleries_that_changed(open_store, on_cluster):
    store = open_store()
    with closing(change_feed.changes(RedisConnection(Settings(**on_cluster), 30))) as changes:
        assert next(changes) == set()
        for change in (lambda: save(store, "a", 1), lambda: store.erase_subject("g", "a")):
            change()
            assert any(next(changes) == {"g"} for _ in range(60))


def test_settings_that_cannot_work_are_refused(open_store):
    for url in (None, "localhost:6379"):
        with fails("BAD_REDIS_URL"):
            open_store(redis_url=url)


@pytest.mark.parametrize("back_end", ["memory", "redis"])
@pytest.mark.parametrize("few", [0, 500])
def test_a_selection_is_searched_as_if_it_were_the_gallery(open_store, cluster, monkeypatch, back_end, few):
    monkeypatch.setattr(selection, "FEW", few)
    store, probe = open_store(search=back_end), key(1000)
    ranked = sorted(range(120), key=lambda seed: -key(seed) @ probe)
    chosen = ranked[80::4]  # so that the first depth is not enough
    for seed in ranked:
        save(store, seed, seed)
    for seed in chosen:
        store.subjects.update("g", str(seed), DetailsChange({"team": "a"}))
    gallery = store.galleries.get("g")
    some = selection.Selection(
        store.indexes.current(gallery), gallery, store.indexes.having(gallery, {"team": "a"})
    )
    for count in (1, 20):
        numbers, _ = some.spaces()["t/1"].nearest(probe, "", count)
        assert [int(each.name) for each in some.subjects(gallery, numbers.tolist())] == chosen[:count]
