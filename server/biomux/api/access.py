"""Checks API keys."""

import asyncio
import time
from typing import Any

import grpc

from biomux.errors import Unauthenticated
from biomux.gallery.keys import Keys, digest

TRUST_SECONDS = 1.0
"""How long a revoked key may still work."""


class Access:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._known: dict[str, str] = {}
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    async def check(self, context: grpc.aio.ServicerContext[Any, Any]) -> None:
        header = next(
            (str(value) for name, value in context.invocation_metadata() or () if name == "authorization"), ""
        )
        scheme, _, key = header.partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise Unauthenticated(
                "KEY_MISSING", 'Send an API key as the metadata "authorization: Bearer KEY".'
            )
        presented, asked_at = digest(key.strip()), time.monotonic()
        if presented not in self._known or asked_at - self._read_at > TRUST_SECONDS:
            async with self._reading:
                if self._read_at < asked_at:  # one read serves all who were waiting for it
                    started = time.monotonic()
                    self._known = await asyncio.to_thread(self._keys.names)
                    self._read_at = started
        if presented not in self._known:
            raise Unauthenticated("KEY_INVALID", "The API key is unknown or revoked.")
