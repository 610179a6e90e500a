"""Assembles the gRPC server."""

import asyncio
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from biomux.api.access import Access
from biomux.api.galleries import GalleryService
from biomux.api.guard import Guard, Method
from biomux.api.interceptor import Gate
from biomux.api.recognition import RecognitionService
from biomux.api.sessions import Sessions
from biomux.api.subjects import SubjectService
from biomux.api.threads import Threads
from biomux.api.upkeep import keep_up
from biomux.engine.engine import Engine
from biomux.errors import NotConfigured
from biomux.gallery.keys import Keys
from biomux.sdk import Image
from biomux.settings import CORES, Settings
from biomux_client.connection import MAX_MESSAGE_BYTES, is_loopback, join_address
from biomux_client.v1 import galleries_pb2_grpc, recognition_pb2_grpc, subjects_pb2_grpc

SERVICES = ("biomux.v1.GalleryService", "biomux.v1.RecognitionService", "biomux.v1.SubjectService")
DRAIN_SECONDS = 10
_OPTIONS = [
    ("grpc.so_reuseport", 1),  # for the other workers
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


class GrpcServer:
    """Made and used on the event loop."""

    def __init__(self, settings: Settings, engine: Engine, keys: Keys) -> None:
        # With Triton the threads mostly wait, and more of them make larger batches.
        self.threads = Threads(64 if settings.triton else min(CORES, 4) + 2, settings.max_queue)
        access = Access(keys)
        self.guard = Guard(settings, access, engine.store)
        self._keep_up = partial(keep_up, settings, engine.store, access)
        self._server = grpc.aio.server(interceptors=[Gate(self.guard, self.threads)], options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        picture_traits = {
            trait for trait, kind in engine.toolkit.plugins.extractors.items() if kind.medium is Image
        }
        sessions = Sessions(self.threads, settings.idle_seconds, picture_traits.__contains__)
        servicers: list[tuple[Any, object]] = [
            (galleries_pb2_grpc.add_GalleryServiceServicer_to_server, GalleryService(engine, self.threads)),
            (subjects_pb2_grpc.add_SubjectServiceServicer_to_server, SubjectService(engine, sessions)),
            (
                recognition_pb2_grpc.add_RecognitionServiceServicer_to_server,
                RecognitionService(engine, sessions),
            ),
            (health_pb2_grpc.add_HealthServicer_to_server, self._health),
        ]
        for add, servicer in servicers:
            add(servicer, self._server)
        self._servicers = [servicer for _, servicer in servicers]
        reflection.enable_server_reflection(
            [*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self.port = self._bind(settings)

    def method(self, rpc: str) -> Method:
        """For another transport, which must call it through `guard`."""
        found: Method = next(getattr(each, rpc) for each in self._servicers if hasattr(each, rpc))
        return found

    async def start(self) -> None:
        await self._server.start()
        self._upkeep = asyncio.create_task(self._keep_up())

    async def report_health(self, *, ready: bool, faults: dict[str, str]) -> None:
        states = dict.fromkeys(("", *SERVICES), ready)
        states |= {f"biomux.trait.{trait}": ready and not fault for trait, fault in faults.items()}
        status = health_pb2.HealthCheckResponse
        for service, serving in states.items():
            await self._health.set(service, status.SERVING if serving else status.NOT_SERVING)

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(DRAIN_SECONDS)
        self.threads.close()
        self._upkeep.cancel()
        await asyncio.wait([self._upkeep])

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
    if not settings.tls_cert and not is_loopback(settings.host):
        raise NotConfigured("TLS_REQUIRED", f"To listen on {settings.host}, set tls_cert and tls_key.")
