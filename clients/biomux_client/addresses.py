"""Addresses may hold a password: before the host, in the path or in the query."""

import re

CAMERA_SCHEMES = ("rtsp", "rtsps", "http", "https")


def is_address(text: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://", text, re.IGNORECASE))


def host_of(address: str) -> str:
    """All that a message may show. Where an unescaped password leaves the host in doubt, that is nothing."""
    authority, *rest = re.split(r"[/?#]", address.partition("://")[2], maxsplit=1)
    host = authority.rpartition("@")[2]
    plain = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d+)?", host) and "@" not in "".join(rest)
    return host if plain else "The address"
