"""SubjectService."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from google.protobuf.empty_pb2 import Empty

from biomux.api.guard import Read, Write
from biomux.api.messages import given, seconds_of, timestamp, to_message
from biomux.api.services.paging import page
from biomux.api.sessions import Sessions
from biomux.engine.engine import Engine
from biomux.engine.requests import Enrollee, Expectation
from biomux.engine.results import EnrollResult, Interim
from biomux.engine.subjects import SubjectStatus
from biomux.errors import InvalidRequest, require
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.names import folded, parse_gallery, parse_subject, plain, subject_id
from biomux.storage.details import DetailsChange
from biomux_client.v1 import captures_pb2, decisions_pb2
from biomux_client.v1 import subjects_pb2 as pb

_EXPECTATIONS = {
    pb.EXPECTATION_UNSPECIFIED: None,
    pb.EXPECTATION_NEW: Expectation.NEW,
    pb.EXPECTATION_EXISTING: Expectation.EXISTING,
}


@dataclass(frozen=True)
class SubjectService:
    engine: Engine
    sessions: Sessions

    async def Enroll(self, request: pb.EnrollRequest) -> pb.EnrollResponse:
        start = partial(self.engine.enrollment, _enrollee(request.config))
        (result,) = await self.sessions.unary("enroll", start, request.captures)
        return to_message(pb.EnrollResponse, result)

    async def StreamingEnroll(self, read: Read, write: Write) -> None:
        def respond(event: Interim | EnrollResult) -> pb.StreamingEnrollResponse:
            if isinstance(event, Interim):
                return pb.StreamingEnrollResponse(interim=to_message(decisions_pb2.Interim, event))
            return pb.StreamingEnrollResponse(result=to_message(pb.EnrollResponse, event))

        config = await self.sessions.config(read)
        start = partial(self.engine.enrollment, _enrollee(config.enroll), streaming=True)
        await self.sessions.stream("enroll", read, write, start, respond, every_frame=config.every_frame)

    async def GetSubject(self, request: pb.GetSubjectRequest) -> pb.Subject:
        gallery, name = parse_subject(request.name)
        return _subject(gallery, await self.sessions.jobs.run(self.engine.subjects.get, gallery, name))

    async def ListSubjects(self, request: pb.ListSubjectsRequest) -> pb.ListSubjectsResponse:
        gallery, containing = parse_gallery(request.parent), request.id_contains.strip()
        containing = containing and subject_id(containing)

        def listed() -> pb.ListSubjectsResponse:
            fetch = partial(
                self.engine.subjects.page, gallery, containing=containing, where=dict(request.where)
            )
            found, token = page(fetch, request.page_size, request.page_token)
            return pb.ListSubjectsResponse(
                subjects=[_subject(gallery, each) for each in found], next_page_token=token
            )

        return await self.sessions.jobs.run(listed)

    async def UpdateSubject(self, request: pb.UpdateSubjectRequest) -> pb.Subject:
        (gallery, name), change = (
            parse_subject(request.subject.name),
            _change(request.subject, request.update_mask.paths),
        )
        require(plain(request.subject.id) in ("", plain(name)), "a subject's id can't be changed")
        return _subject(
            gallery, await self.sessions.jobs.run(self.engine.subjects.update, gallery, name, change)
        )

    async def FindDuplicates(self, request: pb.FindDuplicatesRequest) -> pb.FindDuplicatesResponse:
        gallery, jobs = parse_gallery(request.parent), self.sessions.jobs
        rate = given(request, "false_positive_rate").get("false_positive_rate", FALSE_POSITIVE_RATE)
        fetch = partial(self.engine.subjects.page, gallery)
        statuses, token = await jobs.run(lambda: page(fetch, request.page_size, request.page_token))
        find = await jobs.run(self.engine.subjects.duplicate_finder, gallery, rate)
        reply = pb.FindDuplicatesResponse(next_page_token=token, subject_count=len(statuses))
        for status in statuses:  # a job each, so that other calls get their turns
            found = await jobs.run(find, status.subject)
            if found is None:
                reply.unchecked.append(status.name)
            for other in found or ():
                reply.duplicates.add(
                    subject=status.name, candidate=to_message(decisions_pb2.Candidate, other)
                )
        return reply

    async def MergeSubjects(self, request: pb.MergeSubjectsRequest) -> pb.Subject:
        (gallery, name), duplicate = parse_subject(request.name), subject_id(request.duplicate)
        merge = partial(self.engine.subjects.merge, force=request.force)
        return _subject(
            gallery, await self.sessions.jobs.run(merge, gallery, name, duplicate, request.request_id)
        )

    async def DeleteTemplate(self, request: pb.DeleteTemplateRequest) -> pb.Subject:
        gallery, name = parse_subject(request.name)
        delete = partial(
            self.engine.subjects.delete_template, gallery, name, request.template_id, request.request_id
        )
        return _subject(gallery, await self.sessions.jobs.run(delete))

    async def ListReviews(self, request: pb.ListReviewsRequest) -> pb.ListReviewsResponse:
        fetch = partial(
            self.engine.subjects.reviews, parse_gallery(request.parent), different=request.different
        )
        pairs, token = await self.sessions.jobs.run(
            lambda: page(fetch, request.page_size, request.page_token)
        )
        reviews = [
            pb.Review(
                subject=subject,
                candidate=to_message(decisions_pb2.Candidate, other),
                create_time=timestamp(queued),
            )
            for _, subject, other, queued in pairs
        ]
        return pb.ListReviewsResponse(reviews=reviews, next_page_token=token)

    async def MarkDifferent(self, request: pb.MarkDifferentRequest) -> Empty:
        await self.sessions.jobs.run(
            self.engine.subjects.mark_different, *parse_subject(request.name), subject_id(request.other)
        )
        return Empty()

    async def UnlockSubject(self, request: pb.UnlockSubjectRequest) -> Empty:
        await self.sessions.jobs.run(self.engine.subjects.unlock, *parse_subject(request.name))
        return Empty()

    async def DeleteSubject(self, request: pb.DeleteSubjectRequest) -> Empty:
        await self.sessions.jobs.run(
            self.engine.subjects.delete, *parse_subject(request.name), request.request_id
        )
        return Empty()

    async def ExportRecords(self, request: pb.ExportRecordsRequest) -> pb.ExportRecordsResponse:
        records = await self.sessions.jobs.run(
            self.engine.subjects.records, *parse_subject(request.name), request.format
        )
        return pb.ExportRecordsResponse(
            records=[
                captures_pb2.Capture(trait=slot.trait, position=slot.position, file=data)
                for slot, data in records
            ]
        )


def _enrollee(config: pb.EnrollConfig) -> Enrollee:
    require(config.expect in _EXPECTATIONS, "expect is not an Expectation")
    return Enrollee(
        subject_id(config.subject),
        parse_gallery(config.gallery),
        config.request_id,
        config.replace,
        config.unless_known,
        _EXPECTATIONS[config.expect],
        config.skip_unusable,
        details=DetailsChange(dict(config.attributes), expire_time=seconds_of(config, "expire_time")),
        **given(config, "false_positive_rate"),
    )


def _change(subject: pb.Subject, paths: Sequence[str]) -> DetailsChange:
    attributes, expire_time = dict(subject.attributes), seconds_of(subject, "expire_time")
    if not paths:
        return DetailsChange(attributes, expire_time=expire_time)
    names = [path.removeprefix("attributes.") for path in paths if path.startswith("attributes.")]
    whole = {path for path in paths if not path.startswith("attributes.")}
    if fixed := whole - {"*", "attributes", "expire_time"}:
        raise InvalidRequest(
            "BAD_MASK",
            f"{min(fixed)!r} can't be changed. These can: attributes, attributes.NAME, expire_time.",
        )
    by_name = {folded(name): (name, value) for name, value in attributes.items()}
    every_attribute, expiry = bool(whole & {"*", "attributes"}), bool(whole & {"*", "expire_time"})
    return DetailsChange(
        attributes if every_attribute else dict(by_name.get(folded(name), (name, "")) for name in names),
        drop_other_attributes=every_attribute,
        expire_time=expire_time if expiry else None,
        drop_expiry=expiry,
    )


def _subject(gallery: str, status: SubjectStatus) -> pb.Subject:
    return pb.Subject(
        name=f"galleries/{gallery}/subjects/{status.name}",
        id=status.name,
        templates=[
            pb.TemplateInfo(
                id=entry.id,
                trait=entry.trait,
                position=entry.position,
                former_position=entry.former_position,
                space=entry.space,
                quality=entry.template.quality,
                outdated=entry.space in status.outdated_spaces,
                create_time=timestamp(entry.create_time) if entry.create_time else None,
            )
            for entry in status.subject.entries
        ],
        create_time=timestamp(status.subject.create_time),
        expire_time=timestamp(status.expire_time) if status.expire_time else None,
        failed_verifications=status.failed_verifications,
        locked=status.locked,
        own_expiry=status.subject.details.expire_time is not None,
        wait_seconds=status.wait_seconds,
        attributes=status.subject.details.attributes,
        unreadable=bool(status.subject.unreadable),
    )
