"""EventService."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from biomux.api.guard import Write
from biomux.api.job_queue import JobQueue
from biomux.api.messages import timestamp
from biomux.api.outage import Outage
from biomux.api.services.audit_pages import audit_filter, audit_page, cursor_of, gallery_of
from biomux.engine.engine import Engine
from biomux.errors import Unavailable, require
from biomux.names import parse_gallery, source_name
from biomux.security.audit import AuditLog
from biomux.security.audit_reader import AuditFilter, Cursor
from biomux_client.v1 import events_pb2 as pb
from biomux_client.v1.decisions_pb2 import Outcome

POLL_SECONDS = 0.1
SIGN_OF_LIFE_SECONDS = 10
BATCH = 500


class EventService:
    def __init__(self, engine: Engine, jobs: JobQueue, audit: AuditLog, patience_seconds: float) -> None:
        self.closing = False
        """Ends the feeds, which would keep the server from stopping."""
        self._engine = engine
        self._jobs = jobs
        self._audit = audit
        self._patience_seconds = patience_seconds
        self._last, self._last_read_at = Cursor(), -POLL_SECONDS
        self._reading = asyncio.Lock()

    async def ListEvents(self, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
        reader, wanted = self._audit.reader, _filter(request.filter)

        def listed() -> pb.ListEventsResponse:
            self._check_gallery(request.filter)
            self._audit.flush()
            rows, token = audit_page(
                partial(reader.before if request.newest_first else reader.after, wanted), request
            )
            return pb.ListEventsResponse(events=self._events(rows, wanted), next_page_token=token)

        return await self._jobs.run(listed)

    async def WatchEvents(self, request: pb.WatchEventsRequest, write: Write) -> None:
        wanted, cursor = _filter(request.filter), Cursor.read(request.cursor, "cursor")
        await self._jobs.run(self._check_gallery, request.filter)
        if not cursor:
            cursor = (
                await self._jobs.run(self._now)
                if wanted.start_time is None
                else Cursor(0, _just_before(wanted.start_time))
            )
        outage, spoke_at = Outage(self._patience_seconds), -float("inf")
        while not self.closing:
            if time.monotonic() - spoke_at >= SIGN_OF_LIFE_SECONDS:
                await write(pb.WatchEventsResponse(cursor=cursor.text))
                spoke_at = time.monotonic()
            events: list[pb.Event] = []
            with outage.borne():
                if await self._last_row() != cursor:
                    events, cursor = await self._jobs.run(self._batch, wanted, cursor)
            for event in events:
                await write(pb.WatchEventsResponse(event=event, cursor=event.cursor))
                spoke_at = time.monotonic()
            if len(events) < BATCH:
                await asyncio.sleep(POLL_SECONDS)
        raise Unavailable("SERVER_STOPPING", "The server is stopping. Go on from the last cursor.")

    def _check_gallery(self, message: pb.EventFilter) -> None:
        """Or a misspelt one would look as if nobody came."""
        if message.gallery:
            self._engine.galleries.get(parse_gallery(message.gallery))

    def _now(self) -> Cursor:
        self._audit.flush()
        return self._audit.reader.last()

    async def _last_row(self) -> Cursor:
        """One read serves all the worker's feeds."""
        async with self._reading:
            if time.monotonic() - self._last_read_at >= POLL_SECONDS:
                self._last = await asyncio.to_thread(self._audit.reader.last)
                self._last_read_at = time.monotonic()
            return self._last

    def _batch(self, wanted: AuditFilter, cursor: Cursor) -> tuple[list[pb.Event], Cursor]:
        last = self._audit.reader.last()
        rows = self._audit.reader.after(wanted, cursor, BATCH, up_to=last)
        return self._events(rows, wanted), cursor_of(rows[-1]) if len(rows) == BATCH else last

    def _events(self, rows: Sequence[Any], wanted: AuditFilter) -> list[pb.Event]:
        attributes: dict[int, Mapping[str, str]] = {}
        for gallery in {row.gallery for row in rows if row.subject}:
            numbers = {row.subject_number for row in rows if row.subject and row.gallery == gallery}
            attributes |= self._engine.subjects.attributes(gallery, numbers)
        return [
            pb.Event(
                id=row.decision,
                time=timestamp(row.time),
                source=row.source,
                track=row.track,
                action=row.action,
                outcome=Outcome.Value(f"OUTCOME_{row.outcome}"),
                reason_code=row.reason_code,
                reason=row.reason,
                gallery=gallery_of(row, wanted),
                subject=row.subject,
                attributes=attributes.get(row.subject_number),
                api_key=row.actor,
                call_id=row.calls,
                cursor=cursor_of(row).text,
            )
            for row in rows
        ]


def _just_before(moment: float) -> float:
    return min(max(moment - 1, 0), time.time())


def _filter(message: pb.EventFilter) -> AuditFilter:
    require(message.outcome in Outcome.values(), "outcome is not an Outcome")
    outcome = Outcome.Name(message.outcome).removeprefix("OUTCOME_") if message.outcome else ""
    return audit_filter(message, source=source_name(message.source), outcome=outcome, decisions_only=True)
