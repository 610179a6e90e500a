"""SubjectService."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from google.protobuf.empty_pb2 import Empty

from biomux.api.interceptor import Context
from biomux.api.messages import given, timestamp, to_message
from biomux.api.names import page, parse_gallery, parse_subject
from biomux.api.sessions import Sessions
from biomux.engine.duplicates import duplicates_of, merge
from biomux.engine.engine import Engine
from biomux.engine.requests import MAX_CANDIDATES, Enrollee, Query, subject_id
from biomux.engine.results import EnrollResult, Interim
from biomux.engine.spaces import current_spaces
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.gallery.lockout import is_locked
from biomux.gallery.values import DAY_SECONDS, Gallery, Subject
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
        return await self.sessions.threads.run(self._get, *parse_subject(request.name))

    async def ListSubjects(
        self, request: pb.ListSubjectsRequest, context: Context
    ) -> pb.ListSubjectsResponse:
        def listed() -> pb.ListSubjectsResponse:
            gallery, subjects, token = self._page(
                request, request.id_contains and subject_id(request.id_contains)
            )
            return pb.ListSubjectsResponse(subjects=self._described(gallery, subjects), next_page_token=token)

        return await self.sessions.threads.run(listed)

    async def FindDuplicates(
        self, request: pb.FindDuplicatesRequest, context: Context
    ) -> pb.FindDuplicatesResponse:
        rate = given(request, "false_positive_rate").get("false_positive_rate", FALSE_POSITIVE_RATE)
        query = Query(rate, max_candidates=MAX_CANDIDATES)
        gallery, subjects, token = await self.sessions.threads.run(self._page, request)
        system = await self.sessions.threads.run(self.engine.system, gallery.name)
        reply = pb.FindDuplicatesResponse(next_page_token=token, subject_count=len(subjects))
        for subject in subjects:  # a job each, so that other calls get their turns
            found = await self.sessions.threads.run(duplicates_of, self.engine.store, system, query, subject)
            if found is None:
                reply.unchecked.append(subject.name)
            for other in found or ():
                reply.duplicates.add(
                    subject=subject.name, candidate=to_message(decisions_pb2.Candidate, other)
                )
        return reply

    async def MergeSubjects(self, request: pb.MergeSubjectsRequest, context: Context) -> pb.Subject:
        (gallery, name), duplicate = parse_subject(request.name), subject_id(request.duplicate)

        def merged() -> pb.Subject:
            system = self.engine.system(gallery)
            merge(self.engine.store, system, name, duplicate, request.request_id, force=request.force)
            return self._get(gallery, name)

        return await self.sessions.threads.run(merged)

    async def UnlockSubject(self, request: pb.UnlockSubjectRequest, context: Context) -> Empty:
        (gallery, name), store = parse_subject(request.name), self.engine.store
        await self.sessions.threads.run(
            lambda: store.lockout.unlock(store.subjects.get(store.galleries.get(gallery), name).number)
        )
        return Empty()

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

    def _get(self, gallery_name: str, name: str) -> pb.Subject:
        gallery = self.engine.store.galleries.get(gallery_name)
        return self._described(gallery, [self.engine.store.subjects.get(gallery, name)])[0]

    def _page(
        self, request: pb.ListSubjectsRequest | pb.FindDuplicatesRequest, containing: str = ""
    ) -> tuple[Gallery, Sequence[Subject], str]:
        gallery = self.engine.store.galleries.get(parse_gallery(request.parent))
        fetch = partial(self.engine.store.subjects.page, gallery, containing=containing)
        return gallery, *page(fetch, request.page_size, request.page_token)

    def _described(self, gallery: Gallery, subjects: Sequence[Subject]) -> list[pb.Subject]:
        failures = self.engine.store.lockout.counts([subject.number for subject in subjects])
        traits = {entry.trait for subject in subjects for entry in subject.entries}
        spaces = current_spaces(self.engine.toolkit, gallery, traits)
        return [_subject(gallery, each, spaces, failures.get(each.number, 0)) for each in subjects]


def _enrollee(config: pb.EnrollConfig) -> Enrollee:
    return Enrollee(
        subject_id(config.subject),
        parse_gallery(config.gallery),
        config.request_id,
        config.replace,
        config.unless_known,
    )


def _subject(gallery: Gallery, subject: Subject, spaces: Mapping[str, str], failures: int) -> pb.Subject:
    lifetime = gallery.policy.expire_days * DAY_SECONDS
    return pb.Subject(
        name=f"galleries/{gallery.name}/subjects/{subject.name}",
        id=subject.name,
        templates=[
            pb.TemplateInfo(
                trait=trait,
                position=position,
                space=space,
                quality=template.quality,
                outdated=spaces.get(trait, space) != space,
            )
            for trait, position, space, template in subject.entries
        ],
        create_time=timestamp(subject.create_time),
        expire_time=timestamp(subject.enrol_time + lifetime) if lifetime else None,
        failed_verifications=failures,
        locked=is_locked(gallery.policy, failures),
    )
