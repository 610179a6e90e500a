"""A Redis that has gone silent costs the in-memory search one brief wait, and later learns of the erasures."""

import signal
import time

import redis

from biomux.settings import Settings
from biomux.storage.redis import template_cache
from biomux.storage.redis.template_cache import TemplateCache
from tests.harness import eventually


def test_only_the_first_call_waits_and_missed_erasures_follow(redis_server, monkeypatch):
    cache = TemplateCache(Settings(redis_url=f"redis://{redis_server.address}"))
    cache.write("g", [(1, b"v", b"one"), (2, b"v", b"two")])
    monkeypatch.setattr(template_cache, "PAUSE_SECONDS", 0.05)
    with monkeypatch.context() as impatient:
        impatient.setattr(template_cache, "TIMEOUT_SECONDS", 0.1)  # the socket's own stays at two seconds
        redis_server.process.send_signal(signal.SIGSTOP)
        try:
            start = time.monotonic()
            for _ in range(30):
                assert cache.read("g", {2: b"v"}) == {}
                cache.erase("g", [1])
                cache.announce("g")
            assert time.monotonic() - start < 1.9
        finally:
            redis_server.process.send_signal(signal.SIGCONT)
    with redis.Redis("127.0.0.1", redis_server.port) as client:
        eventually(lambda: client.keys() == [b"biomux:g:2"])
    eventually(lambda: cache.read("g", {2: b"v"}) == {2: b"two"})
