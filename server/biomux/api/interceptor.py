"""What every call passes through: the guard, admission, error translation and timing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias
from urllib.parse import unquote

import grpc

from biomux.api.guard import Guard
from biomux.api.statuses import status_of
from biomux.api.threads import Threads
from biomux.errors import BiomuxError
from biomux.telemetry.metrics import ERRORS, RPC_SECONDS

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]

_OPEN_SERVICES = ("/grpc.health.v1.", "/grpc.reflection.")

log = logging.getLogger(__name__)


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, guard: Guard, threads: Threads) -> None:
        self._guard = guard
        self._threads = threads

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith(_OPEN_SERVICES):
            return handler
        rpc, metadata = details.method.rpartition("/")[2], dict(details.invocation_metadata or ())
        try:
            call = await self._guard.admit(rpc, metadata.get("authorization", ""))
        except Exception as refusal:
            # As a stream's handler, so that gRPC does not take in the request first.
            return grpc.stream_stream_rpc_method_handler(partial(self._refuse, rpc, refusal))

        async def gated(request: Any, context: Context) -> Any:
            call.peer = unquote(context.peer()).partition(":")[2].rpartition(":")[0]
            async with self._passage(rpc, context):
                self._threads.admit(context.time_remaining())
                if handler.stream_stream:
                    return await self._guard.stream(call, handler.stream_stream, request, context.write)
                return await self._guard.unary(call, handler.unary_unary, request)

        # A method of any other shape is left with no handler, rather than with an unguarded one.
        return handler._replace(unary_unary=gated, stream_stream=gated, unary_stream=None, stream_unary=None)

    async def _refuse(self, rpc: str, refusal: Exception, _requests: Any, context: Any) -> None:
        async with self._passage(rpc, context):
            raise refusal

    @asynccontextmanager
    async def _passage(self, rpc: str, context: Context) -> AsyncIterator[None]:
        start, code, reason = perf_counter(), grpc.StatusCode.OK, ""
        try:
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
            code, reason = status.code, error.reason if isinstance(error, BiomuxError) else "INTERNAL"
            ERRORS.labels(reason).inc()
            await context.abort(code, status.details, tuple(status.trailing_metadata))
        finally:
            seconds = perf_counter() - start
            RPC_SECONDS.labels(rpc, code.name).observe(seconds)
            log.debug(
                "Call ended", extra={"rpc": rpc, "code": code.name, "reason": reason, "seconds": seconds}
            )
