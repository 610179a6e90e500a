"""The one way to a servicer: the key, its role and galleries, stream limits, redaction and the audit log.

It knows nothing of the transport. Whatever else serves Biomux calls `admit`, then `unary` or `stream`.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from biomux.api.access import TRUST_SECONDS, Access
from biomux.api.permissions import Rule, Target, check_target, redact, rule_for
from biomux.engine.feedback import open_token
from biomux.errors import BiomuxError, Overloaded, Unavailable
from biomux.gallery.audit import Event
from biomux.gallery.keys import Holder
from biomux.gallery.store import Store
from biomux.settings import Settings

CALLER: ContextVar[Holder] = ContextVar("caller")

Method = Callable[[Any, Any], Awaitable[Any]]


@dataclass
class Call:
    rpc: str
    authorization: str
    holder: Holder
    rule: Rule
    peer: str = ""
    target: Target = Target()  # noqa: RUF009
    decided: bool = False

    def events(self, outcome: str = "OK", subject: str = "") -> list[Event]:
        subjects = [subject] if subject else self.target.subjects or [None]
        return [
            Event(self.holder.name, self.rpc, outcome, self.target.gallery, s, self.peer) for s in subjects
        ]


@dataclass(frozen=True)
class _Outlet:
    """Stands in for a stream's context, so that no reply can go round the guard."""

    write: Callable[[Any], Awaitable[None]]


class Guard:
    def __init__(self, settings: Settings, access: Access, store: Store) -> None:
        self._settings = settings
        self._access = access
        self._store = store
        self._streams: Counter[str] = Counter()

    async def admit(self, rpc: str, authorization: str) -> Call:
        """Needs none of the request, so a stranger's is never read."""
        holder = None
        try:
            holder = await self._access.holder(authorization)
            return Call(rpc, authorization, holder, rule_for(holder, rpc))
        except BiomuxError as refusal:
            self._store.audit.note(Event(holder.name if holder else "", rpc, refusal.reason))
            raise

    async def unary(self, call: Call, method: Method, request: Any) -> Any:
        async with self._audited(call) as events:
            self._aim(call, request)
            if call.rule.grave:
                events += await asyncio.to_thread(self._store.audit.numbered, call.events())
            return self._released(call, await method(request, None))

    async def stream(
        self,
        call: Call,
        method: Method,
        requests: AsyncIterator[Any],
        write: Callable[[Any], Awaitable[None]],
    ) -> None:
        async with self._audited(call), self._open_stream(call):
            await method(self._checked(call, requests), _Outlet(lambda r: write(self._released(call, r))))

    def _aim(self, call: Call, request: Any) -> None:
        call.target = call.rule.target(request)
        if call.target.token is not None:
            call.target = Target(open_token(self._store, call.target.token).gallery)
        check_target(call.holder, call.target)

    async def _checked(self, call: Call, requests: AsyncIterator[Any]) -> AsyncIterator[Any]:
        captures, most = 0, self._settings.max_stream_captures
        async for request in requests:
            if not request.HasField("config"):
                captures += 1
            elif not call.target.gallery:  # the servicer refuses a second config
                self._aim(call, request.config)
            if captures > most and not call.target.endless:
                raise Overloaded(
                    "STREAM_TOO_LONG", f"A stream that is not continuous takes at most {most} captures."
                )
            yield request

    def _released(self, call: Call, reply: Any) -> Any:
        for result in _results(reply):
            outcome = result.DESCRIPTOR.fields_by_name["outcome"].enum_type.values_by_number[result.outcome]
            for event in call.events(outcome.name.partition("OUTCOME_")[2], result.subject):
                self._store.audit.note(event)
            call.decided = True
        redact(call.holder, reply)
        return reply

    @asynccontextmanager
    async def _audited(self, call: Call) -> AsyncIterator[list[Event]]:
        """Notes how the call ended, unless its decisions say so. The block may supply the events."""
        events: list[Event] = []
        outcome, token = "OK", CALLER.set(call.holder)
        try:
            yield events
        except BaseException as error:
            unplanned = "INTERNAL" if isinstance(error, Exception) else "CANCELLED"
            outcome = error.reason if isinstance(error, BiomuxError) else unplanned
            raise
        finally:
            CALLER.reset(token)
            if outcome != "OK" or not call.decided:
                for event in events or call.events():
                    self._store.audit.note(event._replace(outcome=outcome))
        if call.rule.grave:
            with suppress(Unavailable):  # the deed is done, and its event waits for the database
                await asyncio.to_thread(self._store.audit.flush)

    @asynccontextmanager
    async def _open_stream(self, call: Call) -> AsyncIterator[None]:
        """Counts the stream against its key, and ends it once the key no longer holds."""
        name, most = call.holder.name, self._settings.max_streams_per_key
        if self._streams[name] >= most:
            raise Overloaded("TOO_MANY_STREAMS", f"A key may have {most} streams open at once.")
        refusals: list[BiomuxError] = []

        async def watch(limit: asyncio.Timeout) -> None:
            try:
                while True:
                    await asyncio.sleep(TRUST_SECONDS / 2)
                    await self._access.holder(call.authorization)
            except BiomuxError as refusal:
                refusals.append(refusal)
                limit.reschedule(0)

        self._streams[name] += 1
        try:
            async with asyncio.timeout(None) as limit:
                watcher = asyncio.create_task(watch(limit))
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            if refusals:
                raise refusals[0] from None
            raise
        finally:
            self._streams[name] -= 1


def _results(reply: Any) -> list[Any]:
    """The decisions, or the result of an enrolment, that a reply carries."""
    if hasattr(reply, "outcome"):
        return [reply]
    carried = [name for name in ("decision", "result") if hasattr(reply, name) and reply.HasField(name)]
    return list(getattr(reply, "faces", ())) or [getattr(reply, name) for name in carried]
