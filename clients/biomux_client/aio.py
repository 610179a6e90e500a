"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import grpc

from biomux_client import calls
from biomux_client.connection import Connection
from biomux_client.errors import CallError, translated
from biomux_client.resumption import RESUME_SECONDS, Resumption

P = ParamSpec("P")
R = TypeVar("R")


async def _send(client: Connection, call: calls.Call[Any]) -> Any:
    call_id, metadata = client._metadata()
    with translated(call_id):
        return await client._rpc(call.rpc)(call.request, timeout=client.timeout, metadata=metadata)


def _unary(build: Callable[P, calls.Call[R]]) -> Callable[Concatenate[Connection, P], Coroutine[Any, Any, R]]:
    @wraps(build)
    async def method(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = build(*args, **kwargs)
        return call.result(await _send(client, call))

    return method


def _paged(
    build: Callable[P, calls.Call[Sequence[R]]],
) -> Callable[Concatenate[Connection, P], AsyncIterator[R]]:
    @wraps(build)
    async def method(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[R]:
        call = build(*args, **kwargs)
        while True:
            reply = await _send(client, call)
            for item in call.result(reply):
                yield item
            if not reply.next_page_token:
                return
            call.request.page_token = reply.next_page_token

    return method


def _watched(
    build: Callable[P, calls.Call[Sequence[R]]],
) -> Callable[Concatenate[Connection, P], AsyncIterator[R]]:
    @wraps(build)
    async def method(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[R]:
        call, resumption = build(*args, **kwargs), Resumption(client.address)
        while True:
            call_id, metadata = client._metadata()
            replies = client._rpc(call.rpc)(call.request, metadata=metadata)
            try:
                with translated(call_id):
                    async for reply in replies:
                        call.request.cursor = reply.cursor
                        resumption.heard()
                        for item in call.result(reply):
                            yield item
            except CallError as error:
                resumption.bear(error)
            finally:
                replies.cancel()
            await asyncio.sleep(RESUME_SECONDS)

    return method


def _streamed(build: Callable[P, calls.Stream[R]]) -> Callable[Concatenate[Connection, P], AsyncIterator[R]]:
    @wraps(build)
    async def method(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[R]:
        stream = build(*args, **kwargs)
        failures: list[Exception] = []
        call_id, metadata = client._metadata()
        responses = client._rpc(stream.rpc)(_requests(stream, failures), metadata=metadata)
        try:
            with translated(call_id):
                async for response in responses:
                    yield stream.event(response)
        finally:
            responses.cancel()
            if failures:
                raise failures[0] from None

    return method


async def _requests(stream: calls.Stream[Any], failures: list[Exception]) -> AsyncIterator[Any]:
    """gRPC reads this in a task of its own, and would turn the source's error into a cancellation."""
    try:
        yield stream.first
        if isinstance(stream.source, AsyncIterable):
            async for each in stream.source:
                yield stream.request(each)
        else:  # a camera blocks until its next frame
            source = iter(stream.source)
            while (capture := await asyncio.to_thread(lambda: next(source, None))) is not None:
                yield stream.request(capture)
    except Exception as failure:
        failures.append(failure)
        raise


class AsyncClient(Connection):
    """Made and used on one event loop. `biomux_client.calls` documents each method."""

    _grpc = grpc.aio

    enroll = _unary(calls.enroll)
    identify = _unary(calls.identify)
    identify_each = _unary(calls.identify_each)
    verify = _unary(calls.verify)
    compare = _unary(calls.compare)
    assess = _unary(calls.assess)
    feedback = _unary(calls.feedback)
    get_subject = _unary(calls.get_subject)
    delete_subject = _unary(calls.delete_subject)
    unlock_subject = _unary(calls.unlock_subject)
    merge_subjects = _unary(calls.merge_subjects)
    delete_template = _unary(calls.delete_template)
    mark_different = _unary(calls.mark_different)
    export_records = _unary(calls.export_records)
    create_gallery = _unary(calls.create_gallery)
    get_gallery = _unary(calls.get_gallery)
    update_gallery = _unary(calls.update_gallery)
    delete_gallery = _unary(calls.delete_gallery)
    update_subject = _unary(calls.update_subject)
    create_api_key = _unary(calls.create_api_key)
    revoke_api_key = _unary(calls.revoke_api_key)
    list_traits = _unary(calls.list_traits)
    get_limits = _unary(calls.get_limits)
    get_own_api_key = _unary(calls.get_own_api_key)
    get_health = _unary(calls.get_health)
    list_events = _paged(calls.list_events)
    list_api_keys = _paged(calls.list_api_keys)
    list_audit_entries = _paged(calls.list_audit_entries)
    list_subjects = _paged(calls.list_subjects)
    find_duplicates = _paged(calls.find_duplicates)
    list_reviews = _paged(calls.list_reviews)
    list_galleries = _paged(calls.list_galleries)
    watch_events = _watched(calls.watch_events)
    stream_enroll = _streamed(calls.stream_enroll)
    stream_identify = _streamed(calls.stream_identify)
    stream_verify = _streamed(calls.stream_verify)

    async def close(self) -> None:
        for channel in self._channels:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
