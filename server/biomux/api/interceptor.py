"""What every call passes through: the key check, admission, error translation and timing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any, TypeAlias

import grpc

from biomux.api.access import Access
from biomux.api.statuses import status_of
from biomux.api.threads import Threads
from biomux.telemetry.metrics import RPC_SECONDS

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]

_OPEN_SERVICES = ("/grpc.health.v1.", "/grpc.reflection.")


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, access: Access, threads: Threads) -> None:
        self._access = access
        self._threads = threads

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith(_OPEN_SERVICES):
            return handler
        field = next(
            name
            for name in ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
            if getattr(handler, name)
        )

        async def gated(request: Any, context: Context) -> Any:
            async with self._passage(details.method.rpartition("/")[2], context):
                return await getattr(handler, field)(request, context)

        return handler._replace(**{field: gated})

    @asynccontextmanager
    async def _passage(self, rpc: str, context: Context) -> AsyncIterator[None]:
        start, code = perf_counter(), grpc.StatusCode.OK
        try:
            await self._access.check(context)
            self._threads.admit()
            yield
        except asyncio.CancelledError:
            code = (
                grpc.StatusCode.DEADLINE_EXCEEDED
                if context.time_remaining() == 0
                else grpc.StatusCode.CANCELLED
            )
            raise
        except Exception as error:
            if context.done():  # a write failed because the caller has gone
                code = grpc.StatusCode.CANCELLED
                return
            status = status_of(error)
            code = status.code
            await context.abort(code, status.details, tuple(status.trailing_metadata))
        finally:
            RPC_SECONDS.labels(rpc, code.name).observe(perf_counter() - start)
