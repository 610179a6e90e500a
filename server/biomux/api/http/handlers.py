"""Takes HTTP calls through the guard: unary ones, feeds as server-sent events, and streams over WebSockets."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from aiohttp import WSCloseCode, WSMsgType, web
from google.protobuf.message import Message

from biomux.api.api import Api
from biomux.api.guard import AdmittedCall
from biomux.api.http.binding import bound, new_request
from biomux.api.http.failures import error_body
from biomux.api.http.forms import capture_fields
from biomux.api.http.json_bodies import as_json, merge_json
from biomux.api.http.routes import Route, find, routes_of
from biomux.api.http.uploads import MAX_OTHER_BYTES, Upload
from biomux.api.messages import MAX_UPLOAD_BYTES
from biomux.api.outcomes import CallFailed
from biomux.errors import Cancelled, InvalidRequest, TimedOut
from biomux.names import gallery_id
from biomux_client.tags import CALL_ID_HEADER

MAX_FRAME_BYTES = 4 << 20
KEY_SECONDS = 30
TIMEOUT_HEADER = "X-Server-Timeout"
MOST_SECONDS = 3600


class Handlers:
    def __init__(self, api: Api, idle_seconds: float) -> None:
        self.routes = routes_of(api.services)
        self._api = api
        self._idle_seconds = idle_seconds
        self._sockets: WeakSet[web.WebSocketResponse] = WeakSet()

    def add_to(self, app: web.Application) -> None:
        app.router.add_route("*", r"/v1/{rest:[\s\S]*}", self._answer, expect_handler=_not_yet)
        app.on_shutdown.append(self._close_sockets)

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        route, parameters = find(self.routes, request.method, request.rel_url.raw_path)
        if route.rpc.client_streaming:
            return await self._stream(route, request)
        return await (self._unary if route.is_unary else self._feed)(route, parameters, request)

    async def _unary(
        self, route: Route, parameters: Mapping[str, str], request: web.Request
    ) -> web.StreamResponse:
        with self._api.outcomes.measured(name := route.rpc.name, request.headers) as record:
            seconds = _timeout(request)
            try:
                async with asyncio.timeout(seconds):
                    call, message = await self._admitted(route, parameters, request, seconds)
                    reply = await self._api.guard.unary(call, self._api.method(name), message)
            except TimeoutError:
                raise TimedOut(
                    "DEADLINE_EXCEEDED", f"There was no answer within {seconds} seconds."
                ) from None
        return web.json_response(text=as_json(reply), headers={CALL_ID_HEADER: record.id})

    async def _feed(
        self, route: Route, parameters: Mapping[str, str], request: web.Request
    ) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )

        async def write(reply: Any) -> None:
            data = f"data: {as_json(reply.event)}\n" if reply.HasField("event") else ""
            try:
                await response.prepare(request)
                await response.write(f"id: {reply.cursor}\n{data}\n".encode())
            except ConnectionError:
                raise Cancelled from None

        try:
            with self._api.outcomes.measured(name := route.rpc.name, request.headers) as record:
                response.headers[CALL_ID_HEADER] = record.id
                call, message = await self._admitted(route, parameters, request)
                message.cursor = (
                    request.headers.get("Last-Event-ID", "").encode(errors="replace") or message.cursor
                )
                await self._api.guard.feed(call, self._api.method(name), message, write)
        except CallFailed as failure:
            if not response.prepared:
                raise
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(1):
                    await response.write(
                        f"event: error\ndata: {json.dumps(error_body(failure))}\n\n".encode()
                    )
        return response

    async def _admitted(
        self, route: Route, parameters: Mapping[str, str], request: web.Request, seconds: float | None = None
    ) -> tuple[AdmittedCall, Any]:
        authorization, gallery = request.headers.get("Authorization", ""), parameters.get("gallery", "")
        call = await self._api.guard.admit(
            route.rpc.name, authorization, request.remote or "", seconds, gallery
        )
        if gallery:
            gallery_id(gallery)  # or an encoded slash could make it another kind of name
        most_bytes = MAX_UPLOAD_BYTES if capture_fields(route.rpc.input_type) else MAX_OTHER_BYTES
        upload = Upload(request, most_bytes, self._api.memory, self._idle_seconds)
        return call, await bound(route, parameters, upload, self._api.traits)

    async def _stream(self, route: Route, request: web.Request) -> web.WebSocketResponse:
        """An empty message ends the requests."""
        socket = web.WebSocketResponse(max_msg_size=MAX_FRAME_BYTES, compress=False)
        if not socket.can_prepare(request):
            raise InvalidRequest("WEBSOCKET_EXPECTED", "This path takes a WebSocket.")
        await socket.prepare(request)
        self._sockets.add(socket)

        async def read() -> Message | None:
            if not (text := await _receive(socket)):
                return None
            message: Message = new_request(route)
            merge_json(message, text)
            return message

        async def write(reply: Message) -> None:
            try:
                await socket.send_str(as_json(reply))
            except ConnectionError:
                raise Cancelled from None

        try:
            with self._api.outcomes.measured(name := route.rpc.name, request.headers):
                authorization = request.headers.get("Authorization") or await _authorization(socket)
                call = await self._api.guard.admit(name, authorization, request.remote or "")
                await self._api.guard.stream(call, self._api.method(name), read, write)
        except CallFailed as failure:
            with suppress(ConnectionError):
                await socket.send_json(error_body(failure))
        return socket

    async def _close_sockets(self, _: web.Application) -> None:
        await asyncio.gather(*(each.close(code=WSCloseCode.GOING_AWAY) for each in self._sockets))


async def _not_yet(_: web.Request) -> None:
    """A caller is asked for the body only once the call is admitted."""


def _timeout(request: web.Request) -> float | None:
    if (text := request.headers.get(TIMEOUT_HEADER)) is None:
        return None
    with suppress(ValueError):
        if 0 < float(text) <= MOST_SECONDS:
            return float(text)
    raise InvalidRequest(
        "BAD_ARGUMENT", f"{TIMEOUT_HEADER} must be a number of seconds, above 0 and at most {MOST_SECONDS}."
    )


async def _authorization(socket: web.WebSocketResponse) -> str:
    """A browser can't give a socket headers, so its first message is "Bearer KEY"."""
    try:
        async with asyncio.timeout(KEY_SECONDS):
            return await _receive(socket)
    except TimeoutError:
        raise TimedOut("STREAM_IDLE", "No key was sent.") from None


async def _receive(socket: web.WebSocketResponse) -> str:
    """A closed socket must not read as the end of the requests, or an abandoned enrollment would be stored."""
    message = await socket.receive()
    if message.type is WSMsgType.BINARY:
        raise InvalidRequest("BAD_JSON", "Send each request as a text message.")
    if message.type is not WSMsgType.TEXT:
        raise Cancelled
    return str(message.data)
