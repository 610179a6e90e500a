"""SubjectService."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from google.protobuf.empty_pb2 import Empty

from biomux.api.interceptor import Context
from biomux.api.messages import timestamp, to_message
from biomux.api.names import page, parse_gallery, parse_subject
from biomux.api.sessions import Sessions
from biomux.engine.engine import Engine
from biomux.engine.requests import Enrollee, subject_id
from biomux.engine.results import EnrollResult, Interim
from biomux.gallery.values import Subject
from biomux_client.v1 import captures_pb2, decisions_pb2
from biomux_client.v1 import subjects_pb2 as pb


@dataclass(frozen=True)
class SubjectService:
    engine: Engine
    sessions: Sessions

    async def Enroll(self, request: pb.EnrollRequest, context: Context) -> pb.EnrollResponse:
        start = partial(self.engine.enrolment, _enrollee(request.config))
        (result,) = await self.sessions.unary("enroll", start, request.captures)
        return to_message(pb.EnrollResponse, result)

    async def StreamingEnroll(
        self, requests: AsyncIterator[pb.StreamingEnrollRequest], context: Context
    ) -> None:
        def respond(event: Interim | EnrollResult) -> pb.StreamingEnrollResponse:
            if isinstance(event, Interim):
                return pb.StreamingEnrollResponse(interim=to_message(decisions_pb2.Interim, event))
            return pb.StreamingEnrollResponse(result=to_message(pb.EnrollResponse, event))

        config = await self.sessions.config(requests)
        start = partial(self.engine.enrolment, _enrollee(config.enroll), streaming=True)
        await self.sessions.stream(
            "enroll", requests, context, start, respond, every_frame=config.every_frame
        )

    async def GetSubject(self, request: pb.GetSubjectRequest, context: Context) -> pb.Subject:
        (gallery, name), store = parse_subject(request.name), self.engine.store
        subject = await self.sessions.threads.run(
            lambda: store.subjects.get(store.galleries.get(gallery), name)
        )
        return _subject(gallery, subject)

    async def ListSubjects(
        self, request: pb.ListSubjectsRequest, context: Context
    ) -> pb.ListSubjectsResponse:
        gallery, store = parse_gallery(request.parent), self.engine.store

        def listed() -> pb.ListSubjectsResponse:
            fetch = partial(store.subjects.page, store.galleries.get(gallery))
            subjects, token = page(fetch, request.page_size, request.page_token)
            return pb.ListSubjectsResponse(
                subjects=[_subject(gallery, each) for each in subjects], next_page_token=token
            )

        return await self.sessions.threads.run(listed)

    async def DeleteSubject(self, request: pb.DeleteSubjectRequest, context: Context) -> Empty:
        await self.sessions.threads.run(
            self.engine.store.delete_subject, *parse_subject(request.name), request.request_id
        )
        return Empty()

    async def ExportRecords(
        self, request: pb.ExportRecordsRequest, context: Context
    ) -> pb.ExportRecordsResponse:
        records = await self.sessions.threads.run(
            self.engine.records, *parse_subject(request.name), request.format
        )
        return pb.ExportRecordsResponse(
            records=[
                captures_pb2.Capture(trait=slot.trait, position=slot.position, file=data)
                for slot, data in records
            ]
        )


def _enrollee(config: pb.EnrollConfig) -> Enrollee:
    return Enrollee(
        subject_id(config.subject),
        parse_gallery(config.gallery),
        config.request_id,
        config.replace,
        config.unless_known,
    )


def _subject(gallery: str, subject: Subject) -> pb.Subject:
    return pb.Subject(
        name=f"galleries/{gallery}/subjects/{subject.name}",
        id=subject.name,
        templates=[
            pb.TemplateInfo(trait=trait, position=position, space=space, quality=template.quality)
            for trait, position, space, template in subject.entries
        ],
        create_time=timestamp(subject.create_time),
    )
