"""Assembles the gRPC server."""

from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from biomux.api.api import Api
from biomux.api.grpc.interceptor import GuardInterceptor
from biomux.errors import NotConfigured
from biomux.settings import Settings
from biomux_client.connection import KEEPALIVE_MS, MAX_MESSAGE_BYTES, is_loopback, join_address
from biomux_client.v1 import (
    access_pb2_grpc,
    events_pb2_grpc,
    galleries_pb2_grpc,
    recognition_pb2_grpc,
    status_pb2_grpc,
    subjects_pb2_grpc,
)

DRAIN_SECONDS = 10
_ADD_SERVICE: dict[str, Any] = {
    "biomux.v1.GalleryService": galleries_pb2_grpc.add_GalleryServiceServicer_to_server,
    "biomux.v1.RecognitionService": recognition_pb2_grpc.add_RecognitionServiceServicer_to_server,
    "biomux.v1.SubjectService": subjects_pb2_grpc.add_SubjectServiceServicer_to_server,
    "biomux.v1.EventService": events_pb2_grpc.add_EventServiceServicer_to_server,
    "biomux.v1.AccessService": access_pb2_grpc.add_AccessServiceServicer_to_server,
    "biomux.v1.StatusService": status_pb2_grpc.add_StatusServiceServicer_to_server,
}
_OPTIONS = [
    ("grpc.so_reuseport", 1),  # for the other workers
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Or it would drop clients that check on it.
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
]


class GrpcServer:
    """Made and used on the event loop."""

    def __init__(self, settings: Settings, api: Api) -> None:
        self._server = grpc.aio.server(interceptors=[GuardInterceptor(api)], options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        for name, service in api.services.items():
            _ADD_SERVICE[name](service, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*api.services, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self.port = self._bind(settings)

    async def start(self) -> None:
        await self._server.start()

    async def report_health(self, *, ready: bool, faults: dict[str, str]) -> None:
        states = dict.fromkeys(("", *_ADD_SERVICE), ready)
        states |= {f"biomux.trait.{trait}": ready and not fault for trait, fault in faults.items()}
        status = health_pb2.HealthCheckResponse
        for service, serving in states.items():
            await self._health.set(service, status.SERVING if serving else status.NOT_SERVING)

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(DRAIN_SECONDS)

    def _bind(self, settings: Settings) -> int:
        address = join_address(settings.host, settings.port)
        try:
            if settings.tls_cert and settings.tls_key:
                pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
                clients = settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None
                credentials = grpc.ssl_server_credentials([pair], clients, clients is not None)
                return self._server.add_secure_port(address, credentials)
            return self._server.add_insecure_port(address)
        except OSError as error:
            raise NotConfigured("BAD_TLS", f"Can't read {error.filename}: {error.strerror}.") from error
        except RuntimeError as error:
            causes = "Is the port in use" + (
                ", or tls_key not the key of tls_cert?" if settings.tls_cert else "?"
            )
            raise NotConfigured("CANNOT_LISTEN", f"Can't listen on {address}. {causes}") from error


def check_exposure(settings: Settings) -> None:
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise NotConfigured("BAD_TLS", "Set both tls_cert and tls_key, or neither.")
    if settings.tls_client_ca and not settings.tls_cert:
        raise NotConfigured("BAD_TLS", "tls_client_ca needs tls_cert and tls_key.")
    for host in [settings.host] + [settings.console_host] * settings.console:
        if not settings.tls_cert and not is_loopback(host):
            raise NotConfigured("TLS_REQUIRED", f"To listen on {host}, set tls_cert and tls_key.")
