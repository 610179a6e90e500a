"""Each method of the two clients, as the request that it sends and the part of the reply that it returns.

Options are the fields of the protos' configs, under the same names.
"""

import uuid
from collections.abc import AsyncIterable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any, Generic, TypeVar

from google.protobuf.field_mask_pb2 import FieldMask

from biomux_client.v1 import access_pb2 as access
from biomux_client.v1 import events_pb2 as events
from biomux_client.v1 import galleries_pb2 as galleries
from biomux_client.v1 import recognition_pb2 as recognition
from biomux_client.v1 import status_pb2 as status
from biomux_client.v1 import subjects_pb2 as subjects
from biomux_client.v1.captures_pb2 import Capture
from biomux_client.v1.decisions_pb2 import Decision, Interim, Outcome

R = TypeVar("R", covariant=True)
Source = Iterable[Capture] | AsyncIterable[Capture]
DEFAULT = "default"
_UNCHANGED: Any = object()


@dataclass(frozen=True)
class Call(Generic[R]):
    rpc: str
    request: Any
    result: Callable[[Any], R] = lambda reply: reply


@dataclass(frozen=True)
class Stream(Generic[R]):
    rpc: str
    first: Any
    source: Source

    def request(self, capture: Capture) -> Any:
        return type(self.first)(capture=capture)

    def event(self, response: Any) -> R:
        event: R = getattr(response, response.WhichOneof("response"))
        return event


def enroll(
    subject: str, *captures: Capture, gallery: str = DEFAULT, **options: Any
) -> Call[subjects.EnrollResponse]:
    """Options: attributes, expire_time, expect ("new" or "existing"), replace, skip_unusable, unless_known,
    false_positive_rate, request_id.
    """
    return Call(
        "Enroll", subjects.EnrollRequest(config=_enrollment(subject, gallery, options), captures=captures)
    )


def identify(
    *captures: Capture, gallery: str = DEFAULT, more_galleries: Sequence[str] = (), **options: Any
) -> Call[Decision]:
    """Options: where, false_positive_rate, max_candidates, explain, want_feedback_token, source."""
    config = recognition.IdentifyConfig(
        gallery=_gallery(gallery), more_galleries=_galleries(more_galleries), **options
    )
    return Call(
        "Identify", recognition.IdentifyRequest(config=config, captures=captures), attrgetter("decision")
    )


def identify_each(*captures: Capture, gallery: str = DEFAULT, **options: Any) -> Call[Sequence[Decision]]:
    """One decision for each face, the dominant one first; or the one that says why there is none."""
    request = identify(*captures, gallery=gallery, each_face=True, **options).request
    return Call("Identify", request, lambda reply: list(reply.faces) or [reply.decision])


def verify(subject: str, *captures: Capture, gallery: str = DEFAULT, **options: Any) -> Call[Decision]:
    """Options: false_match_rate, explain, want_feedback_token, source."""
    config = recognition.VerifyConfig(gallery=_gallery(gallery), subject=subject, **options)
    return Call("Verify", recognition.VerifyRequest(config=config, captures=captures), attrgetter("decision"))


def compare(references: Iterable[Capture], probes: Iterable[Capture], **options: Any) -> Call[Decision]:
    """Options: false_match_rate, explain, check_liveness."""
    return Call(
        "Compare",
        recognition.CompareRequest(references=references, probes=probes, **options),
        attrgetter("decision"),
    )


def assess(*captures: Capture) -> Call[Sequence[recognition.Assessment]]:
    """One assessment for each capture, or for each face, finger or view in it."""
    return Call("Assess", recognition.AssessRequest(captures=captures), attrgetter("assessments"))


def feedback(token: bytes, subject: str | None) -> Call[recognition.FeedbackResponse]:
    """`subject` is who was really there, or None for a stranger."""
    truth: dict[str, Any] = {"stranger": True} if subject is None else {"subject": subject}
    return Call("Feedback", recognition.FeedbackRequest(feedback_token=token, **truth))


def stream_enroll(
    subject: str, source: Source, *, gallery: str = DEFAULT, every_frame: bool = False, **options: Any
) -> Stream[Interim | subjects.EnrollResponse]:
    """Yields hints, then the result. Options are those of `enroll`."""
    config = subjects.StreamingEnrollConfig(
        enroll=_enrollment(subject, gallery, options), every_frame=every_frame
    )
    return Stream("StreamingEnroll", subjects.StreamingEnrollRequest(config=config), source)


def stream_identify(
    source: Source, *, gallery: str = DEFAULT, source_name: str = "", **options: Any
) -> Stream[Interim | Decision]:
    """Yields hints and decisions. Options: those of `identify`, each_face, and the fields of StreamOptions."""
    stream = _stream_options(options)
    config = recognition.StreamingIdentifyConfig(
        identify=identify(gallery=gallery, source=source_name, **options).request.config, stream=stream
    )
    return Stream("StreamingIdentify", recognition.StreamingIdentifyRequest(config=config), source)


def stream_verify(
    subject: str, source: Source, *, gallery: str = DEFAULT, source_name: str = "", **options: Any
) -> Stream[Interim | Decision]:
    """Yields hints and decisions. Options: those of `verify`, and the fields of StreamOptions."""
    stream = _stream_options(options)
    config = recognition.StreamingVerifyConfig(
        verify=verify(subject, gallery=gallery, source=source_name, **options).request.config, stream=stream
    )
    return Stream("StreamingVerify", recognition.StreamingVerifyRequest(config=config), source)


def get_subject(subject: str, *, gallery: str = DEFAULT) -> Call[subjects.Subject]:
    return Call("GetSubject", subjects.GetSubjectRequest(name=_subject(gallery, subject)))


def list_subjects(
    *,
    gallery: str = DEFAULT,
    id_contains: str = "",
    where: Mapping[str, str] | None = None,
    page_size: int = 1000,
) -> Call[Sequence[subjects.Subject]]:
    """Yields every subject, in order of id."""
    request = subjects.ListSubjectsRequest(
        parent=_gallery(gallery), id_contains=id_contains, where=where, page_size=page_size
    )
    return Call("ListSubjects", request, attrgetter("subjects"))


def update_subject(
    subject: str,
    *,
    gallery: str = DEFAULT,
    attributes: Mapping[str, str] | None = None,
    expire_time: datetime | None = _UNCHANGED,
) -> Call[subjects.Subject]:
    """Sets these attributes, and leaves the others. An empty value removes one, and None the subject's own expiry."""
    paths = [f"attributes.{name}" for name in attributes or {}] + ["expire_time"] * (
        expire_time is not _UNCHANGED
    )
    times = _zoned({} if expire_time is _UNCHANGED else {"expire_time": expire_time})
    changed = subjects.Subject(name=_subject(gallery, subject), attributes=attributes, **times)
    return Call(
        "UpdateSubject", subjects.UpdateSubjectRequest(subject=changed, update_mask=FieldMask(paths=paths))
    )


def delete_subject(subject: str, *, gallery: str = DEFAULT, request_id: str = "") -> Call[None]:
    request = subjects.DeleteSubjectRequest(
        name=_subject(gallery, subject), request_id=request_id or uuid.uuid4().hex
    )
    return Call("DeleteSubject", request, lambda _: None)


def unlock_subject(subject: str, *, gallery: str = DEFAULT) -> Call[None]:
    return Call(
        "UnlockSubject", subjects.UnlockSubjectRequest(name=_subject(gallery, subject)), lambda _: None
    )


def find_duplicates(
    *, gallery: str = DEFAULT, false_positive_rate: float | None = None, page_size: int = 20
) -> Call[Sequence[subjects.FindDuplicatesResponse]]:
    """Yields the reply for each page of subjects, so that a caller can show progress."""
    request = subjects.FindDuplicatesRequest(
        parent=_gallery(gallery), false_positive_rate=false_positive_rate, page_size=page_size
    )
    return Call("FindDuplicates", request, lambda reply: [reply])


def merge_subjects(
    subject: str, duplicate: str, *, gallery: str = DEFAULT, force: bool = False, request_id: str = ""
) -> Call[subjects.Subject]:
    """`subject` stays, and `duplicate` goes."""
    request = subjects.MergeSubjectsRequest(
        name=_subject(gallery, subject),
        duplicate=duplicate,
        force=force,
        request_id=request_id or uuid.uuid4().hex,
    )
    return Call("MergeSubjects", request)


def delete_template(
    subject: str, template_id: str, *, gallery: str = DEFAULT, request_id: str = ""
) -> Call[subjects.Subject]:
    request = subjects.DeleteTemplateRequest(
        name=_subject(gallery, subject), template_id=template_id, request_id=request_id or uuid.uuid4().hex
    )
    return Call("DeleteTemplate", request)


def list_reviews(
    *, gallery: str = DEFAULT, different: bool = False, page_size: int = 1000
) -> Call[Sequence[subjects.Review]]:
    """Yields every pair that waits, the oldest first; or those that were marked as different people."""
    request = subjects.ListReviewsRequest(parent=_gallery(gallery), different=different, page_size=page_size)
    return Call("ListReviews", request, attrgetter("reviews"))


def mark_different(subject: str, other: str, *, gallery: str = DEFAULT) -> Call[None]:
    return Call(
        "MarkDifferent",
        subjects.MarkDifferentRequest(name=_subject(gallery, subject), other=other),
        lambda _: None,
    )


def export_records(subject: str, record_format: str, *, gallery: str = DEFAULT) -> Call[Sequence[Capture]]:
    request = subjects.ExportRecordsRequest(name=_subject(gallery, subject), format=record_format)
    return Call("ExportRecords", request, attrgetter("records"))


def create_gallery(gallery: str, **settings: Any) -> Call[galleries.Gallery]:
    """Settings are the fields of `Gallery`, such as skip_liveness, required_traits and expire_days."""
    return Call(
        "CreateGallery",
        galleries.CreateGalleryRequest(gallery_id=gallery, gallery=galleries.Gallery(**settings)),
    )


def get_gallery(gallery: str = DEFAULT) -> Call[galleries.Gallery]:
    return Call("GetGallery", galleries.GetGalleryRequest(name=_gallery(gallery)))


def list_galleries(*, page_size: int = 1000) -> Call[Sequence[galleries.Gallery]]:
    """Yields every gallery, in order of id."""
    return Call("ListGalleries", galleries.ListGalleriesRequest(page_size=page_size), attrgetter("galleries"))


def update_gallery(gallery: str, **settings: Any) -> Call[galleries.Gallery]:
    """Changes the settings that are named."""
    changed = galleries.Gallery(name=_gallery(gallery), **settings)
    return Call(
        "UpdateGallery",
        galleries.UpdateGalleryRequest(gallery=changed, update_mask=FieldMask(paths=settings)),
    )


def delete_gallery(gallery: str, *, force: bool = False) -> Call[None]:
    return Call(
        "DeleteGallery", galleries.DeleteGalleryRequest(name=_gallery(gallery), force=force), lambda _: None
    )


def list_events(
    *, newest_first: bool = False, page_size: int = 1000, **filters: Any
) -> Call[Sequence[events.Event]]:
    """Yields every event. Filters: start_time, end_time, gallery, source, subject, outcome (such as "MATCH")."""
    request = events.ListEventsRequest(
        filter=_event_filter(filters), newest_first=newest_first, page_size=page_size
    )
    return Call("ListEvents", request, attrgetter("events"))


def watch_events(*, cursor: str = "", **filters: Any) -> Call[Sequence[events.Event]]:
    """Yields events without end, and goes on by itself after an outage. Filters are those of `list_events`."""
    request = events.WatchEventsRequest(filter=_event_filter(filters), cursor=cursor)
    return Call("WatchEvents", request, lambda reply: [reply.event] if reply.HasField("event") else [])


def create_api_key(key_id: str, role: str, *, galleries: Sequence[str] = ()) -> Call[access.ApiKey]:
    """`role` is "sensor", "integrator" or "admin". Only this reply has the `secret`."""
    request = access.CreateApiKeyRequest(
        id=key_id, role=access.Role.Value(f"ROLE_{role.upper()}"), galleries=_galleries(galleries)
    )
    return Call("CreateApiKey", request)


def list_api_keys(*, page_size: int = 1000) -> Call[Sequence[access.ApiKey]]:
    return Call("ListApiKeys", access.ListApiKeysRequest(page_size=page_size), attrgetter("api_keys"))


def get_own_api_key() -> Call[access.ApiKey]:
    return Call("GetOwnApiKey", access.GetOwnApiKeyRequest())


def revoke_api_key(key_id: str) -> Call[None]:
    return Call("RevokeApiKey", access.RevokeApiKeyRequest(name=f"apiKeys/{key_id}"), lambda _: None)


def list_audit_entries(*, page_size: int = 1000, **filters: Any) -> Call[Sequence[access.AuditEntry]]:
    """Yields every entry. Filters: start_time, end_time, actor, action, gallery, subject, call_id."""
    request = access.ListAuditEntriesRequest(page_size=page_size, **_filters(filters))
    return Call("ListAuditEntries", request, attrgetter("entries"))


def list_traits() -> Call[Sequence[status.Trait]]:
    return Call("ListTraits", status.ListTraitsRequest(), attrgetter("traits"))


def get_limits() -> Call[status.Limits]:
    return Call("GetLimits", status.GetLimitsRequest())


def get_health(gallery: str = DEFAULT) -> Call[status.Health]:
    return Call("GetHealth", status.GetHealthRequest(gallery=_gallery(gallery)))


def _event_filter(filters: dict[str, Any]) -> events.EventFilter:
    if isinstance(name := filters.get("outcome"), str):
        filters = filters | {"outcome": Outcome.Value(f"OUTCOME_{name.upper().removeprefix('OUTCOME_')}")}
    return events.EventFilter(**_filters(filters))


def _filters(filters: dict[str, Any]) -> dict[str, Any]:
    return _zoned(filters) | ({"gallery": _gallery(filters["gallery"])} if filters.get("gallery") else {})


def _zoned(fields: dict[str, Any]) -> dict[str, Any]:
    """Python means local time by a datetime without a zone, where protobuf would read it as UTC."""
    return {
        name: value.astimezone() if isinstance(value, datetime) and not value.tzinfo else value
        for name, value in fields.items()
    }


def _galleries(names: Sequence[str]) -> list[str]:
    return [_gallery(name) for name in ([names] if isinstance(names, str) else names)]


def _gallery(gallery: str) -> str:
    return f"galleries/{gallery.removeprefix('galleries/')}"


def _subject(gallery: str, subject: str) -> str:
    return f"{_gallery(gallery)}/subjects/{subject}"


def _enrollment(subject: str, gallery: str, options: dict[str, Any]) -> subjects.EnrollConfig:
    if options.get("expect") in ("new", "existing"):
        options = options | {"expect": f"EXPECTATION_{options['expect'].upper()}"}
    return subjects.EnrollConfig(
        gallery=_gallery(gallery), subject=subject, **{"request_id": uuid.uuid4().hex, **_zoned(options)}
    )


def _stream_options(options: dict[str, Any]) -> recognition.StreamOptions:
    """Takes the stream's own options out of `options`."""
    names = recognition.StreamOptions.DESCRIPTOR.fields_by_name
    return recognition.StreamOptions(**{name: options.pop(name) for name in names if name in options})
