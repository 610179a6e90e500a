"""Reads a request's body, within its limits and the worker's memory."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import BodyPartReader, HttpVersion11, web
from aiohttp.http import HttpProcessingError

from biomux.api.http.forms import Part
from biomux.api.memory_budget import MemoryBudget
from biomux.api.messages import MAX_CAPTURES
from biomux.errors import InvalidRequest
from biomux.telemetry.calls import current_call

MAX_OTHER_BYTES = 1 << 20
"""Of a request that can't hold captures."""
MAX_PARTS = 3 * MAX_CAPTURES
_CHUNK_BYTES = 1 << 18


@dataclass
class Upload:
    request: web.Request
    most_bytes: int
    memory: MemoryBudget
    idle_seconds: float
    _held: int = 0
    _limit: asyncio.Timeout | None = None

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        self._check_size(self.request.content_length or 0)
        if self.request.headers.get("Content-Encoding", "identity").lower() != "identity":
            raise InvalidRequest("WRONG_CONTENT_TYPE", "Send the body without a Content-Encoding.")
        if (
            self.request.headers.get("Expect", "").lower() == "100-continue"
            and self.request.version == HttpVersion11
        ):
            await self.request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.request.writer.output_size = 0  # or aiohttp takes the reply for begun
        try:
            async with asyncio.timeout(self.idle_seconds) as self._limit:
                yield
        except TimeoutError:
            raise InvalidRequest(
                "BODY_STALLED", f"No more of the body came for {self.idle_seconds:g} seconds."
            ) from None
        except (web.RequestPayloadError, HttpProcessingError) as error:
            raise InvalidRequest("BAD_BODY", f"The body can't be read: {error}") from None
        finally:
            self.memory.release(current_call().key, self._held)

    async def whole(self) -> bytes:
        return await self._read(self.request.content.read, self.request.content.at_eof)

    async def parts(self) -> list[Part]:
        parts: list[Part] = []
        try:
            async for part in await self.request.multipart():
                if not isinstance(part, BodyPartReader) or not part.name:
                    raise ValueError("each part needs a name")
                if len(parts) == MAX_PARTS:
                    raise ValueError(f"it has over {MAX_PARTS} parts")
                parts.append(
                    Part(
                        part.name.encode().decode(),
                        part.filename is not None,
                        await self._read(part.read_chunk, part.at_eof),
                    )
                )
        except (ValueError, AssertionError, RuntimeError, LookupError) as error:
            raise InvalidRequest("BAD_BODY", f"This is not a whole multipart form: {error}") from None
        return parts

    async def _read(self, read_chunk: Callable[[int], Awaitable[bytes]], at_end: Callable[[], bool]) -> bytes:
        assert self._limit
        chunks = []
        while not at_end():
            chunk = await read_chunk(_CHUNK_BYTES)
            self._check_size(self._held + len(chunk))
            self.memory.hold(current_call().key, len(chunk))
            self._held += len(chunk)
            self._limit.reschedule(asyncio.get_running_loop().time() + self.idle_seconds)
            chunks.append(chunk)
        return b"".join(chunks)

    def _check_size(self, size: int) -> None:
        if size > self.most_bytes:
            raise InvalidRequest("TOO_LARGE", f"This request may have {self.most_bytes >> 20} MiB at most.")
