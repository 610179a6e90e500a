"""Tells whose API key a call carries."""

import asyncio
import time

from biomux.errors import Unauthenticated
from biomux.security.api_keys import ApiKeys, Principal, digest

TRUST_SECONDS = 1.0
"""How long a revoked key may still work."""


class Authenticator:
    def __init__(self, keys: ApiKeys) -> None:
        self.keys = keys
        self._known: dict[str, Principal] = {}
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    async def principal(self, authorization: str) -> Principal:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise Unauthenticated(
                "KEY_MISSING", 'Send an API key in the header or metadata "authorization: Bearer KEY".'
            )
        presented = digest(key.strip().encode(errors="replace").decode())  # a header may hold any bytes
        if presented not in self._known or time.monotonic() - self._read_at > TRUST_SECONDS:
            await self.refresh()
        if presented not in self._known:
            raise Unauthenticated("KEY_INVALID", "The API key is unknown or revoked.")
        return self._known[presented]

    async def refresh(self) -> None:
        asked_at = time.monotonic()
        async with self._reading:
            if self._read_at < asked_at:  # one read serves all who were waiting for it
                started = time.monotonic()
                self._known = await asyncio.to_thread(self.keys.principals)
                self._read_at = started
