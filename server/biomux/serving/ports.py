"""The ports that all workers share."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from biomux.errors import NotConfigured
from biomux.settings import Settings
from biomux_client.connection import join_address

USUAL_CONSOLE_PORT = 8750
_SHAREABLE = hasattr(socket, "SO_REUSEPORT")


@contextmanager
def with_reserved_ports(settings: Settings) -> Iterator[Settings]:
    """Gives the settings with the ports' numbers. A shared port would not tell that another server has it."""
    with ExitStack() as held:
        ports = {"port": _reserve(held, settings.host, settings.port, "--port")}
        if settings.console:
            if settings.console_port is None:
                with suppress(NotConfigured):  # a second server on this machine gets a free port instead
                    ports["console_port"] = _reserve(held, settings.console_host, USUAL_CONSOLE_PORT, "")
            if "console_port" not in ports:
                ports["console_port"] = _reserve(
                    held, settings.console_host, settings.console_port or 0, "--console-port"
                )
        yield settings.model_copy(update=ports)


def listener(host: str, port: int, *, shared: bool = True) -> socket.socket:
    return socket.create_server(
        (host.strip("[]"), port), family=_family(host), reuse_port=shared and _SHAREABLE
    )


def _reserve(held: ExitStack, host: str, port: int, option: str) -> int:
    try:
        with listener(host, port, shared=False) as alone:
            port = int(alone.getsockname()[1])
        if _SHAREABLE:
            holder = held.enter_context(socket.socket(_family(host)))
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.bind((host.strip("[]"), port))
            holder.setsockopt(
                socket.SOL_SOCKET, socket.SO_REUSEADDR, 0
            )  # or a server that starts now could listen too
    except OSError as error:
        raise NotConfigured(
            "CANNOT_LISTEN", f"Can't listen on {join_address(host, port)}: {error.strerror}. Set {option}."
        ) from error
    return port


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET
