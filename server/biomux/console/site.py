"""Assembles the web server: the HTTP API, its reference, and the console's pages."""

import json
import logging
import socket
import ssl
from functools import cache
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from biomux.api.api import Api
from biomux.api.grpc.server import DRAIN_SECONDS
from biomux.api.http.failures import errors_as_json
from biomux.api.http.handlers import Handlers
from biomux.api.http.openapi import openapi
from biomux.api.http.origin_check import add_headers, origin_check
from biomux.console.reference import reference_page
from biomux.settings import Settings

STATIC = Path(__file__).parent / "static"
# Python's own table comes from the system, and on Windows it may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

log = logging.getLogger(__name__)
# What is not HTTP gets its 400. The error quotes it, and it may be a key or a capture.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


async def start_site(settings: Settings, api: Api, listener: socket.socket) -> web.AppRunner:
    """On the running loop. The result's `cleanup` stops it."""
    handlers = Handlers(api, settings.idle_seconds)
    document = cache(lambda: openapi(handlers.routes, api.traits))
    page = cache(lambda: reference_page(document()))

    async def description(_: web.Request) -> web.Response:
        return web.json_response(text=json.dumps(document()))

    async def reference(_: web.Request) -> web.Response:
        return web.Response(text=page(), content_type="text/html")

    app = web.Application(middlewares=[errors_as_json, origin_check(settings)])
    app.on_response_prepare.append(add_headers)
    handlers.add_to(app)
    app.router.add_get("/openapi.json", description)
    app.router.add_get("/docs", reference)
    app.router.add_get("/{name:(?:[a-z]+/)?[a-z-]+[.][a-z]+|}", _static)
    runner = web.AppRunner(
        app,
        logger=log,
        access_log=None,
        handler_cancellation=True,
        auto_decompress=False,
        shutdown_timeout=DRAIN_SECONDS,
    )
    await runner.setup()
    await web.SockSite(runner, listener, ssl_context=_tls(settings)).start()
    return runner


async def _static(request: web.Request) -> web.FileResponse:
    path = STATIC / (request.match_info["name"] or "index.html")
    return web.FileResponse(path, headers={"Content-Type": _TYPES.get(path.suffix, "text/plain")})


def _tls(settings: Settings) -> ssl.SSLContext | None:
    """The same certificate as the gRPC port, and the same demand for the client's."""
    if not settings.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(settings.tls_cert, settings.tls_key)
    if settings.tls_client_ca:
        context.load_verify_locations(settings.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context
