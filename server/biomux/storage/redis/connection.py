"""The connection to one Redis or to a Redis Cluster, whose client does the routing and follows a failover."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from biomux.errors import NotConfigured, Unavailable
from biomux.settings import Settings

EXPIRY_SECONDS = 7 * 86400
"""Bounds how long what was deleted can linger in a Redis that was away during the deletion."""
CONNECT_SECONDS = 1.0
_MOST_CONNECTIONS = 1024


class RedisConnection:
    def __init__(self, settings: Settings, timeout: float) -> None:
        self._url, self._cluster, self._timeout = settings.redis_url or "", settings.redis_cluster, timeout
        try:
            redis.connection.parse_url(self._url)  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise NotConfigured("BAD_REDIS_URL", f"redis_url can't be used: {error}") from error

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except (redis.RedisError, RedisClusterException) as error:
            # A pipeline's error quotes the command, and so the data, before the cause.
            cause = str(error).rpartition("caused error: ")[2]
            raise Unavailable("REDIS_UNAVAILABLE", f"Redis did not answer: {cause}") from None

    def send(self, queue: Callable[[Any], object]) -> list[Any]:
        """The replies to the commands that `queue` puts in a pipeline. Nodes work on them side by side."""
        with self.client() as client, client.pipeline(transaction=False) as pipe:
            queue(pipe)
            replies: list[Any] = pipe.execute()
            return replies

    @cached_property
    def _client(self) -> Any:
        """Made on first use, as a cluster's client can't be made while the cluster is down."""
        options: dict[str, Any] = {
            "socket_timeout": self._timeout,
            "socket_connect_timeout": CONNECT_SECONDS,
            "retry": Retry(NoBackoff(), 1),  # enough for a stale connection or a moved slot
            "max_connections": _MOST_CONNECTIONS,
        }
        if self._cluster:
            # The URL's name stays a way in, for when every node's address has changed.
            return redis.RedisCluster.from_url(self._url, dynamic_startup_nodes=False, **options)
        return redis.Redis.from_url(self._url, **options)
