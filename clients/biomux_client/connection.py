"""Opens the channel that both clients use."""

import ipaddress
import itertools
import json
import os
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import grpc

from biomux_client.errors import CallError
from biomux_client.tags import CALL_ID_HEADER, next_tags
from biomux_client.v1.access_pb2_grpc import AccessServiceStub
from biomux_client.v1.events_pb2_grpc import EventServiceStub
from biomux_client.v1.galleries_pb2_grpc import GalleryServiceStub
from biomux_client.v1.recognition_pb2_grpc import RecognitionServiceStub
from biomux_client.v1.status_pb2_grpc import StatusServiceStub
from biomux_client.v1.subjects_pb2_grpc import SubjectServiceStub

DEFAULT_ADDRESS = "127.0.0.1:50051"
MAX_MESSAGE_BYTES = 128 << 20
KEEPALIVE_MS = 10_000
"""A server that has been silent this long is pinged, and given as long again."""

_STUBS = (
    RecognitionServiceStub,
    SubjectServiceStub,
    GalleryServiceStub,
    EventServiceStub,
    AccessServiceStub,
    StatusServiceStub,
)

# Writes carry a request id, so sending one again is safe.
_RETRY = {
    "maxAttempts": 4,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 3,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),  # otherwise all channels would share one connection
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),  # a larger call is never sent again
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]})),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def join_address(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"


class Connection:
    _grpc: ModuleType

    def __init__(
        self,
        address: str | None = None,
        api_key: str | None = None,
        *,
        tls_ca: str | os.PathLike[str] | None = None,
        tls_client_cert: str | os.PathLike[str] | None = None,
        tls_client_key: str | os.PathLike[str] | None = None,
        timeout: float | None = 60,
        connections: int = 1,
    ) -> None:
        """All but `timeout` default to variables: BIOMUX_SERVER, BIOMUX_API_KEY, BIOMUX_TLS_CA and so on.

        TLS is used for every address but loopback, and there too if a `tls_` file is given.
        The client's certificate and key are for a server that asks for mutual TLS.
        `timeout` is the deadline of each unary call, in seconds.
        Calls take turns among `connections`. One connection reaches one of a server's workers.
        """
        self.address = address or os.environ.get("BIOMUX_SERVER") or DEFAULT_ADDRESS
        self.timeout = timeout
        api_key = api_key or os.environ.get("BIOMUX_API_KEY")
        files = {"CA": tls_ca, "CLIENT_KEY": tls_client_key, "CLIENT_CERT": tls_client_cert}
        paths = [path or os.environ.get(f"BIOMUX_TLS_{name}") for name, path in files.items()]
        if bool(paths[1]) != bool(paths[2]):
            raise CallError(
                grpc.StatusCode.INVALID_ARGUMENT, "BAD_TLS", "Set both tls_client_cert and tls_client_key."
            )
        self._credentials = (("authorization", f"Bearer {api_key.strip()}"),) if api_key else ()
        local = is_loopback(self.address.rpartition(":")[0])
        options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not local))]
        if local and not any(paths):
            connect = partial(self._grpc.insecure_channel, self.address, options)
        else:
            credentials = grpc.ssl_channel_credentials(*(Path(p).read_bytes() if p else None for p in paths))
            connect = partial(self._grpc.secure_channel, self.address, credentials, options)
        self._channels: list[Any] = [connect() for _ in range(connections)]
        self._turns = itertools.cycle([_rpcs(channel) for channel in self._channels])

    def _metadata(self) -> tuple[str, tuple[tuple[str, str], ...]]:
        """For one call, with its id."""
        tags = next_tags()
        return tags[CALL_ID_HEADER], (*self._credentials, *tags.items())

    def _rpc(self, name: str) -> Any:
        return next(self._turns)[name]


def _rpcs(channel: Any) -> dict[str, Any]:
    stubs = (stub(channel) for stub in _STUBS)
    return {name: rpc for stub in stubs for name, rpc in vars(stub).items()}
