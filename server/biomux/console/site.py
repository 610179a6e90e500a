"""Assembles the console's web server."""

import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web

from biomux.api.api import Api
from biomux.api.http.bridge import MAX_REQUEST_BYTES, Bridge, errors_as_json
from biomux.api.http.origin_check import add_headers, origin_check
from biomux.console.status import Status
from biomux.errors import NotConfigured
from biomux.local_server import reachable_at
from biomux.settings import Settings
from biomux_client.connection import is_loopback

USUAL_PORT = 8750
DRAIN_SECONDS = 1
STATIC = Path(__file__).parent / "static"
# Python's own table comes from the system, and on Windows it may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@asynccontextmanager
async def console(settings: Settings, api: Api, status: Status) -> AsyncIterator[str]:
    """Serves on the running loop, and gives its address."""
    bridge = Bridge(api)

    async def traits(_: web.Request) -> web.Response:
        return web.json_response(status.traits())

    async def health(request: web.Request) -> web.Response:
        gallery = await bridge.call("GetGallery", request)  # whoever may read a gallery may see its rates
        return web.json_response(await api.jobs.run(status.of, gallery))

    app = web.Application(
        middlewares=[errors_as_json, origin_check(settings)], client_max_size=MAX_REQUEST_BYTES
    )
    app.on_response_prepare.append(add_headers)
    app.router.add_post("/api/{rpc}", bridge.unary)
    app.router.add_get("/api/{rpc}", bridge.stream)
    app.router.add_get("/traits", traits)
    app.router.add_post("/health", health)
    app.router.add_get("/{name:[a-z]+[.][a-z]+|}", _static)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=DRAIN_SECONDS)
    tls = _tls(settings)
    with _listener(settings) as listener:
        await runner.setup()
        try:
            await web.SockSite(runner, listener, ssl_context=tls).start()
            address = reachable_at(settings.console_host, listener.getsockname()[1])
            yield f"{'https' if tls else 'http'}://{address}/"
        finally:
            await runner.cleanup()


async def _static(request: web.Request) -> web.FileResponse:
    path = STATIC / (request.match_info["name"] or "index.html")
    return web.FileResponse(path, headers={"Content-Type": _TYPES.get(path.suffix, "text/plain")})


def _tls(settings: Settings) -> ssl.SSLContext | None:
    """The same certificate as the gRPC port, and the same demand for the client's."""
    if not settings.tls_cert:
        if not is_loopback(settings.console_host):
            raise NotConfigured(
                "TLS_REQUIRED", f"To serve the console on {settings.console_host}, set tls_cert and tls_key."
            )
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(settings.tls_cert, settings.tls_key)
    if settings.tls_client_ca:
        context.load_verify_locations(settings.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def _listener(settings: Settings) -> socket.socket:
    host = settings.console_host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if settings.console_port is None:
        with suppress(OSError):  # a second server on this machine gets a free port instead
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, settings.console_port or 0), family=family)
    except OSError as error:
        raise NotConfigured(
            "CANNOT_LISTEN", f"Can't serve the console on {host}: {error.strerror}. Set --console-port."
        ) from error
