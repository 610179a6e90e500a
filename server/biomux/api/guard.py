"""The one way to a service: the key, its role, galleries and quota, stream limits, redaction and the audit log.

It knows nothing of the transport. Each transport calls `admit`, then `unary`, `stream` or `feed`.
"""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from biomux.api.job_queue import JobQueue
from biomux.api.memory_budget import MemoryBudget
from biomux.api.outage import Outage
from biomux.errors import BiomuxError, Overloaded, TimedOut, Unavailable
from biomux.security.api_keys import Principal
from biomux.security.audit import AuditLog
from biomux.security.authentication import TRUST_SECONDS, Authenticator
from biomux.security.permissions import Rule, Target, check_target, redact, rule_for
from biomux.security.quotas import Quota
from biomux.settings import Settings
from biomux.storage.sql.audit_events import Event
from biomux.telemetry.calls import current_call
from biomux_client.v1.decisions_pb2 import Decision

CALLER: ContextVar[Principal] = ContextVar("caller")

Method = Callable[..., Awaitable[Any]]
"""A service's method. It takes the request, a stream's `Read` and `Write`, or a feed's request and `Write`."""
Read = Callable[[], Awaitable[Any]]
"""Gives the next request, or None after the last. An iterator would hold on to each until the next came."""
Write = Callable[[Any], Awaitable[None]]


@dataclass
class AdmittedCall:
    rpc: str
    authorization: str
    principal: Principal
    rule: Rule
    quota: Quota
    peer: str
    target: Target = Target()  # noqa: RUF009
    decided: bool = False
    captures: int = 0
    """In a stream."""

    def decided_now(self, decision: Decision) -> Event:
        """Gives the decision its id, time and source."""
        now = time.time_ns() // 1000
        decision.id, decision.source = uuid.uuid4().hex, self.target.source or self.principal.name
        decision.track = decision.track or decision.id
        decision.time.FromMicroseconds(now)
        (event,), more = self.events(_outcome(decision), decision.subject), self.target.more_galleries
        return event._replace(
            gallery=decision.gallery.removeprefix("galleries/") or event.gallery,
            galleries=" ".join(dict.fromkeys((event.gallery, *more)))
            if more and not decision.subject
            else "",
            time=now / 10**6,
            decision=decision.id,
            **{name: getattr(decision, name) for name in ("source", "track", "reason_code", "reason")},
        )

    def events(self, outcome: str = "OK", subject: str = "") -> list[Event]:
        subjects = [subject] if subject else self.target.subjects or [None]
        return [
            Event(
                self.principal.name,
                self.rpc,
                outcome,
                self.target.gallery,
                s,
                self.peer,
                call=current_call().id,
            )
            for s in subjects
        ]


class Guard:
    def __init__(
        self,
        settings: Settings,
        authenticator: Authenticator,
        audit: AuditLog,
        jobs: JobQueue,
        memory: MemoryBudget,
        gallery_of_token: Callable[[bytes], str],
    ) -> None:
        self._settings = settings
        self._authenticator = authenticator
        self._audit = audit
        self._jobs = jobs
        self._memory = memory
        self._quotas: dict[Principal, Quota] = {}
        self._gallery_of_token = gallery_of_token
        self._streams: Counter[str] = Counter()

    async def admit(
        self, rpc: str, authorization: str, peer: str, seconds_left: float | None = None, gallery: str = ""
    ) -> AdmittedCall:
        """Needs none of the request, so a stranger's is never read, and a refusal costs little.

        `gallery` is for a transport that knows it already.
        """
        record = current_call()
        try:
            principal = await self._authenticator.principal(authorization)
            record.key = principal.name
            rule = rule_for(principal, rpc)
            check_target(principal, Target(gallery))
            if not (quota := self._quotas.get(principal)):
                quota = self._quotas[principal] = Quota(self._settings, principal)
            quota.admit(search=rule.search)
            self._jobs.admit(seconds_left)
            return AdmittedCall(rpc, authorization, principal, rule, quota, peer)
        except BiomuxError as refusal:
            self._audit.note(
                Event(record.key, rpc, refusal.reason, peer=peer if record.key else "", call=record.id)
            )
            raise

    async def unary(
        self, call: AdmittedCall, method: Method, request: Any, seconds_left: float | None = None
    ) -> Any:
        async with self._audited(call) as events:
            self._check_target(call, request)
            self._jobs.admit(seconds_left)  # others may have come while the request was read
            self._memory.hold(call.principal.name, size := request.ByteSize())
            try:
                if call.rule.durable_audit:
                    events += await asyncio.to_thread(self._audit.numbered, call.events())
                return self._released(call, await method(request))
            finally:
                self._memory.release(call.principal.name, size)

    async def stream(self, call: AdmittedCall, method: Method, read: Read, write: Write) -> None:
        async with self._audited(call), self._open_stream(call):
            await method(partial(self._read, call, read), lambda reply: write(self._released(call, reply)))

    async def feed(self, call: AdmittedCall, method: Method, request: Any, write: Write) -> None:
        async def in_time(reply: Any) -> None:
            try:
                async with asyncio.timeout(seconds := self._settings.idle_seconds):
                    await write(self._released(call, reply))
            except TimeoutError:
                raise TimedOut("STREAM_IDLE", f"Nothing was read for {seconds:g} seconds.") from None

        async with self._audited(call), self._open_stream(call):
            self._check_target(call, request)
            await method(request, in_time)

    def _check_target(self, call: AdmittedCall, request: Any) -> None:
        call.target = call.rule.target(request)
        if call.target.token is not None:
            call.target = Target(self._gallery_of_token(call.target.token))
        check_target(call.principal, call.target)

    async def _read(self, call: AdmittedCall, read: Read) -> Any:
        if call.rule.search and (wait := call.quota.search_wait_seconds()):
            await asyncio.sleep(min(wait, self._settings.idle_seconds / 2))
        if (request := await read()) is None:
            return None
        if not request.HasField("config"):
            call.captures += 1
        elif not call.target.gallery:  # the service refuses a second config
            self._check_target(call, request.config)
        if call.captures > (most := self._settings.max_stream_captures) and not call.target.endless:
            raise Overloaded(
                "STREAM_TOO_LONG", f"A stream that is not continuous takes at most {most} captures."
            )
        return request

    def _released(self, call: AdmittedCall, reply: Any) -> Any:
        for result in _results(reply):
            name = _outcome(result)
            for event in (
                [call.decided_now(result)]
                if isinstance(result, Decision)
                else call.events(name, result.subject)
            ):
                self._audit.note(event)
            if call.rule.search and name != "MATCH" and (name == "SPOOF" or result.HasField("score")):
                call.quota.note_failed_search()
            call.decided, result.call_id = True, current_call().id
        if getattr(reply, "faces", None):
            reply.decision.CopyFrom(reply.faces[0])
        redact(call.principal, reply)
        return reply

    @asynccontextmanager
    async def _audited(self, call: AdmittedCall) -> AsyncIterator[list[Event]]:
        """Notes how the call ended, unless its decisions say so. The block may supply the events."""
        events: list[Event] = []
        outcome, token = "OK", CALLER.set(call.principal)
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
                    self._audit.note(event._replace(outcome=outcome))
        if call.rule.durable_audit:
            with suppress(Unavailable):  # the deed is done, and its event waits for the database
                await asyncio.to_thread(self._audit.flush)

    @asynccontextmanager
    async def _open_stream(self, call: AdmittedCall) -> AsyncIterator[None]:
        """Counts the stream against its key, and ends it once the key no longer holds."""
        name, most = call.principal.name, self._settings.max_streams_per_key
        if self._streams[name] >= most:
            raise Overloaded("TOO_MANY_STREAMS", f"A key may have {most} streams open at once.")
        refusals: list[BiomuxError] = []

        async def watch(limit: asyncio.Timeout) -> None:
            outage = Outage(self._settings.database_timeout_seconds)
            try:
                while True:
                    await asyncio.sleep(TRUST_SECONDS / 2)
                    with outage.borne():
                        await self._authenticator.principal(call.authorization)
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
            # Or breaking off would be a free guess.
            if call.rule.search and call.captures and not call.decided:
                call.quota.note_failed_search()


def _outcome(result: Any) -> str:
    names = result.DESCRIPTOR.fields_by_name["outcome"].enum_type.values_by_number
    return str(names[result.outcome].name.partition("OUTCOME_")[2])


def _results(reply: Any) -> list[Any]:
    """The decisions, or the result of an enrollment, that a reply carries."""
    if hasattr(reply, "outcome"):
        return [reply]
    carried = [name for name in ("decision", "result") if hasattr(reply, name) and reply.HasField(name)]
    return list(getattr(reply, "faces", ())) or [getattr(reply, name) for name in carried]
