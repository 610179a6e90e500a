"""Carries the API's messages as protobuf's JSON: a unary call in a POST, a stream in a WebSocket.

A socket's first message is "Bearer KEY", as a browser can't give it headers. An empty one ends the requests.
"""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from biomux.api.api import Api
from biomux.api.outcomes import CallFailed, failure_of
from biomux.errors import Cancelled, InvalidRequest, NotFound, Overloaded, TimedOut
from biomux_client.tags import CALL_ID_HEADER

MAX_REQUEST_BYTES = 48 << 20
MAX_FRAME_BYTES = 4 << 20
KEY_SECONDS = 30
_CALL_ID = web.RequestKey("call_id", str)
_HTTP_STATUSES = {
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
}


class Bridge:
    def __init__(self, api: Api) -> None:
        self._api = api
        services = map(descriptor_pool.Default().FindServiceByName, api.services)
        self._rpcs = {rpc.name: rpc for service in services for rpc in service.methods}

    async def unary(self, request: web.Request) -> web.Response:
        reply = await self.call(request.match_info["rpc"], request)
        return web.json_response(_as_json(reply), headers={CALL_ID_HEADER: request[_CALL_ID]})

    async def call(self, name: str, request: web.Request) -> Any:
        rpc = self._find(name, streaming=False)
        with self._api.outcomes.measured(name, request.headers) as record:
            request[_CALL_ID] = record.id
            call = await self._api.guard.admit(
                name, request.headers.get("Authorization", ""), request.remote or ""
            )
            try:
                body = await request.read()
            except web.HTTPRequestEntityTooLarge:
                raise Overloaded("TOO_LARGE", "These files are too large for the console.") from None
            message = await asyncio.to_thread(_parsed, rpc, body)
            return await self._api.guard.unary(call, self._api.method(name), message)

    async def stream(self, request: web.Request) -> web.WebSocketResponse:
        rpc = self._find(request.match_info["rpc"], streaming=True)
        socket = web.WebSocketResponse(max_msg_size=MAX_FRAME_BYTES, compress=False)
        await socket.prepare(request)

        async def read() -> Message | None:
            return _parsed(rpc, text) if (text := await _receive(socket)) else None

        async def write(reply: Message) -> None:
            try:
                await socket.send_json(_as_json(reply))
            except ConnectionError:
                raise Cancelled from None

        try:
            with self._api.outcomes.measured(rpc.name, request.headers):
                call = await self._api.guard.admit(
                    rpc.name, await _authorization(socket), request.remote or ""
                )
                await self._api.guard.stream(call, self._api.method(rpc.name), read, write)
        except Exception as error:
            with suppress(ConnectionError):
                await socket.send_json(_error_body(failure_of(error)))
        return socket

    def _find(self, name: str, *, streaming: bool) -> MethodDescriptor:
        rpc: MethodDescriptor | None = self._rpcs.get(name)
        if not rpc or rpc.client_streaming != streaming:
            raise NotFound("NO_SUCH_RPC", f"There is no such {'stream' if streaming else 'unary call'}.")
        return rpc


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except Exception as error:
        failure = failure_of(error)
        return web.json_response(
            _error_body(failure),
            status=_HTTP_STATUSES.get(failure.code, 400),
            headers={CALL_ID_HEADER: failure.call_id},
        )


def _error_body(failure: CallFailed) -> dict[str, Any]:
    return {
        "error": {
            "code": failure.code,
            "reason": failure.reason,
            "message": failure.message,
            "callId": failure.call_id,
        }
    }


async def _authorization(socket: web.WebSocketResponse) -> str:
    try:
        async with asyncio.timeout(KEY_SECONDS):
            return await _receive(socket)
    except TimeoutError:
        raise TimedOut("STREAM_IDLE", "No key was sent.") from None


async def _receive(socket: web.WebSocketResponse) -> str:
    """A closed socket must not read as the end of the requests, or an abandoned enrollment would be stored."""
    message = await socket.receive()
    if message.type is not WSMsgType.TEXT:
        raise Cancelled
    return str(message.data)


def _parsed(rpc: MethodDescriptor, text: str | bytes) -> Message:
    try:
        return json_format.Parse(text, message_factory.GetMessageClass(rpc.input_type)())
    except (json_format.ParseError, ValueError) as error:
        raise InvalidRequest("BAD_JSON", f"This is not a {rpc.input_type.name}: {error}") from None


def _as_json(reply: Message) -> dict[str, Any]:
    return json_format.MessageToDict(reply, always_print_fields_with_no_presence=True)
