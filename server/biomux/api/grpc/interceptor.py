"""Takes every gRPC call through the guard, and turns its failure into a status."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import unquote

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from biomux.api.api import Api
from biomux.api.outcomes import CallFailed, measured_call
from biomux.errors import Cancelled

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]

DOMAIN = "biomux"
_OPEN_SERVICES = ("/grpc.health.v1.", "/grpc.reflection.")


class GuardInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, api: Api) -> None:
        self._guard = api.guard
        self._jobs = api.jobs

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith(_OPEN_SERVICES):
            return handler
        rpc, metadata = details.method.rpartition("/")[2], dict(details.invocation_metadata or ())
        try:
            call = await self._guard.admit(rpc, metadata.get("authorization", ""))
        except Exception as refusal:
            # As a stream's handler, so that gRPC does not take in the request first.
            return grpc.stream_stream_rpc_method_handler(partial(_refuse, rpc, refusal))

        async def guarded(request: Any, context: Context) -> Any:
            call.peer = unquote(context.peer()).partition(":")[2].rpartition(":")[0]
            async with _ending_in_a_status(rpc, context):
                self._jobs.admit(context.time_remaining())
                if handler.stream_stream:
                    return await self._guard.stream(call, handler.stream_stream, request, context.write)
                return await self._guard.unary(call, handler.unary_unary, request)

        # A method of any other shape is left with no handler, rather than with an unguarded one.
        return handler._replace(
            unary_unary=guarded, stream_stream=guarded, unary_stream=None, stream_unary=None
        )


async def _refuse(rpc: str, refusal: Exception, _requests: Any, context: Any) -> None:
    async with _ending_in_a_status(rpc, context):
        raise refusal


@asynccontextmanager
async def _ending_in_a_status(rpc: str, context: Context) -> AsyncIterator[None]:
    try:
        with measured_call(rpc, lambda: context.time_remaining() == 0):
            try:
                yield
            except Exception as error:
                if context.done():  # a write failed because the caller has gone
                    raise Cancelled from error
                raise
    except CallFailed as failure:
        if not context.done():
            info, code = any_pb2.Any(), grpc.StatusCode[failure.code]
            info.Pack(error_details_pb2.ErrorInfo(reason=failure.reason, domain=DOMAIN))
            status = rpc_status.to_status(
                status_pb2.Status(code=code.value[0], message=failure.message, details=[info])
            )
            await context.abort(code, status.details, tuple(status.trailing_metadata))
