"""Drives an enrollment or a recognition from a unary request or from a stream."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from google.protobuf.message import Message

from biomux.api.guard import Read, Write
from biomux.api.inbox import Inbox, Received
from biomux.api.job_queue import JobQueue
from biomux.api.memory_budget import MemoryBudget
from biomux.api.messages import check_count, to_capture
from biomux.api.outage import Outage
from biomux.current_job import stop_if_abandoned
from biomux.engine.requests import Capture
from biomux.engine.results import Interim
from biomux.errors import InvalidRequest, TimedOut
from biomux.settings import Settings
from biomux.telemetry.calls import current_call
from biomux.telemetry.metrics import DECISIONS, OPEN_STREAMS
from biomux_client.v1 import captures_pb2

TICK_SECONDS = 1.0
"""How often time moves on for a live stream that sends nothing. A recording's pauses don't count."""


class Session(Protocol):
    done: bool

    def feed(self, capture: Capture) -> None: ...
    def wait(self, seconds: float) -> None: ...
    def look(self) -> Sequence[Any]: ...
    def finish(self) -> Sequence[Any]: ...


@dataclass(frozen=True)
class Sessions:
    jobs: JobQueue
    memory: MemoryBudget
    settings: Settings
    takes_frames: Callable[[str], bool]

    async def unary(
        self, operation: str, start: Callable[[], Session], captures: Sequence[captures_pb2.Capture]
    ) -> Sequence[Any]:
        check_count(captures)

        def run() -> Sequence[Any]:
            session = start()
            for capture in captures:
                session.feed(to_capture(capture))
                stop_if_abandoned()  # so that a cancelled enrollment stores nothing
            return counted(operation, session.finish())

        return await self.jobs.run(run)

    async def config(self, read: Read) -> Any:
        first = await self._in_time(read())
        if first is None or not first.HasField("config"):
            raise InvalidRequest("CONFIG_EXPECTED", "A stream's first message must be its config.")
        return first.config

    async def stream(
        self,
        operation: str,
        read: Read,
        write: Write,
        start: Callable[[], Session],
        respond: Callable[[Any], Message],
        *,
        every_frame: bool,
    ) -> None:
        def step(session: Session, captures: Sequence[Received] | None) -> list[Message]:
            if captures == []:
                session.wait(TICK_SECONDS)
            for each in captures or ():
                session.feed(replace(to_capture(each.capture), arrival=each.arrival))
            events: Sequence[Any] = ()
            if captures is None:
                events = session.finish()
            else:
                with outage.borne():
                    events = session.look()
            return [respond(event) for event in counted(operation, events)]

        session, outage = await self.jobs.run(start), Outage(self.settings.database_timeout_seconds)
        inbox = Inbox(self.memory, current_call().key, every_frame=every_frame)
        reader = asyncio.create_task(self._fill(inbox, read))
        try:
            with OPEN_STREAMS.track_inprogress():
                while not session.done:
                    captures = await inbox.take(None if every_frame else TICK_SECONDS)
                    if captures is None:
                        # A cancelled stream reads as ended too. A write tells them apart before anything is stored.
                        await self._in_time(write(respond(Interim([]))))
                    responses = await self.jobs.run(step, session, captures)
                    ended, captures = captures is None, None  # an idle stream keeps no message
                    inbox.release()
                    inbox.raise_failure()
                    for response in responses:
                        await self._in_time(write(response))
                    if ended:
                        return
        finally:
            reader.cancel()
            inbox.release(waiting_too=True)

    async def _fill(self, inbox: Inbox, read: Read) -> None:
        try:
            while (request := await self._in_time(read())) is not None:
                if request.HasField("config"):
                    raise InvalidRequest("CONFIG_REPEATED", "Only a stream's first message may be a config.")
                await inbox.put(request.capture, is_frame=self.takes_frames(request.capture.trait))
                del request
                await inbox.wait_for_room()
            await inbox.close()
        except Exception as failure:
            await inbox.close(failure)

    async def _in_time(self, exchange: Any) -> Any:
        try:
            async with asyncio.timeout(seconds := self.settings.idle_seconds):
                return await exchange
        except TimeoutError:
            raise TimedOut("STREAM_IDLE", f"The stream was idle for {seconds:g} seconds.") from None


def counted(operation: str, events: Sequence[Any]) -> Sequence[Any]:
    for event in events:
        if not isinstance(event, Interim):
            DECISIONS.labels(operation, event.outcome.name).inc()
    return events
