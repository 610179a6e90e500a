"""Takes every gRPC call through the guard, and turns its failure into a status."""

from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias
from urllib.parse import unquote

import grpc
from google.protobuf import any_pb2
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from biomux.api.api import Api
from biomux.api.outcomes import DOMAIN, CallFailed
from biomux.errors import Cancelled, InvalidRequest
from biomux_client.tags import CALL_ID_HEADER

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]

_OPEN_SERVICES = ("/grpc.health.v1.", "/grpc.reflection.")


class GuardInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, api: Api) -> None:
        self._api = api
        self._guarded: dict[str, Any] = {}

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        if details.method not in self._guarded:
            handler = await continuation(details)
            if handler is None or details.method.startswith(_OPEN_SERVICES):
                return handler
            # A unary call is served as a stream of requests too, so that gRPC does not take in its request first.
            wrap = (
                grpc.stream_stream_rpc_method_handler
                if handler.response_streaming
                else grpc.stream_unary_rpc_method_handler
            )
            serve = partial(self._serve, details.method.rpartition("/")[2], handler)
            self._guarded[details.method] = wrap(
                serve, handler.request_deserializer, handler.response_serializer
            )
        return self._guarded[details.method]

    async def _serve(self, rpc: str, handler: Any, _requests: Any, context: Context) -> Any:
        headers: dict[str, Any] = dict(context.invocation_metadata() or ())
        try:
            with self._api.outcomes.measured(rpc, headers, lambda: context.time_remaining() == 0) as call:
                try:
                    reply = await self._answer(rpc, handler, headers.get("authorization", ""), context)
                except Exception as error:
                    if context.done():  # a write failed because the caller has gone
                        raise Cancelled from error
                    raise
                context.set_trailing_metadata([(CALL_ID_HEADER, call.id)])
                return reply
        except CallFailed as failure:
            code, message = grpc.StatusCode[failure.code], failure.message
            trailers = (*_error_details(code, failure.reason, message), (CALL_ID_HEADER, failure.call_id))
        if not context.done():
            await context.abort(code, message, trailers)
        return None

    async def _answer(self, rpc: str, handler: Any, authorization: str, context: Context) -> Any:
        guard = self._api.guard
        call = await guard.admit(rpc, authorization, _host(context.peer()), context.time_remaining())
        if handler.stream_stream:
            return await guard.stream(call, handler.stream_stream, partial(_read, context), context.write)
        if (request := await _read(context)) is None:
            raise InvalidRequest("BAD_MESSAGE", "The call has no request.")
        if handler.unary_stream:
            return await guard.feed(call, handler.unary_stream, request, context.write)
        return await guard.unary(call, handler.unary_unary, request, context.time_remaining())


async def _read(context: Context) -> Any:
    try:
        request = await context.read()
    except DecodeError:
        raise InvalidRequest("BAD_MESSAGE", "The request is not a message of this call.") from None
    return None if request is grpc.aio.EOF else request


@lru_cache(maxsize=1024)
def _host(peer: str) -> str:
    return unquote(peer).partition(":")[2].rpartition(":")[0]


@lru_cache(maxsize=32)
def _error_details(code: grpc.StatusCode, reason: str, message: str) -> tuple[Any, ...]:
    """Cached, as an overloaded server sends the same refusal again and again."""
    info = any_pb2.Any()
    info.Pack(error_details_pb2.ErrorInfo(reason=reason, domain=DOMAIN))
    status = status_pb2.Status(code=code.value[0], message=message, details=[info])
    return tuple(rpc_status.to_status(status).trailing_metadata)
