"""Keeps other sites out of the console, and the console away from other sites."""

from fnmatch import fnmatch
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from cryptography import x509

from biomux.errors import Forbidden
from biomux.settings import Settings
from biomux_client.connection import is_loopback

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # so no string, such as a subject's id, can become markup
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def origin_check(settings: Settings) -> Middleware:
    names = _certified_names(settings.tls_cert) if settings.tls_cert else []

    def is_ours(request: web.Request) -> bool:
        """Any site can point a name of its own at this machine."""
        try:
            host = request.url.raw_host or ""
        except ValueError:
            return False
        return is_loopback(host) or any(fnmatch(host, name) for name in names)

    @web.middleware
    async def refuse_others(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_ours(request):
            raise Forbidden(
                "HOST_NOT_ALLOWED", "This server answers to localhost, and to the names in its certificate."
            )
        own = f"{request.scheme}://{request.host}"
        if request.headers.get("Origin", own) != own:
            raise Forbidden("ORIGIN_NOT_ALLOWED", "Only this server's own pages may call it from a browser.")
        return await handler(request)

    return refuse_others


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _certified_names(certificate: Path) -> list[str]:
    return [
        str(name.value).lower()
        for extension in x509.load_pem_x509_certificate(certificate.read_bytes()).extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value
        if isinstance(name, x509.DNSName | x509.IPAddress)
    ]
