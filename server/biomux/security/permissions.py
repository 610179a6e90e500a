"""Who may call what, and what a sensor may see. An RPC or a field that is not named here is closed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf.message import Message

from biomux.errors import Forbidden
from biomux.evidence.thresholds import FALSE_MATCH_RATE, FALSE_POSITIVE_RATE
from biomux.names import gallery_id, parse_gallery, parse_subject, source_name, subject_id
from biomux.security.api_keys import Principal
from biomux.security.roles import Role
from biomux_client.v1.decisions_pb2 import Decision, Outcome


class Target(NamedTuple):
    """What a request is about."""

    gallery: str = ""
    subjects: tuple[str, ...] = ()
    loosened: bool = False
    """It accepts more false matches than the default rate does."""
    token: bytes | None = None
    """A feedback token, which names the gallery."""
    endless: bool = False
    more_galleries: tuple[str, ...] = ()
    source: str = ""


class Rule(NamedTuple):
    role: Role
    target: Callable[[Any], Target]
    """Of the request, or of a stream's config."""
    durable_audit: bool = False
    """Its audit event is on disk before the reply goes out."""
    search: bool = False


def _search(config: Any) -> Target:
    return Target(
        parse_gallery(config.gallery),
        loosened=config.false_positive_rate > FALSE_POSITIVE_RATE,
        more_galleries=tuple(parse_gallery(name, default="") for name in config.more_galleries),
        source=source_name(config.source),
    )


def _enrollment(config: Any) -> Target:
    return Target(parse_gallery(config.gallery), (subject_id(config.subject),))


def _claim(config: Any) -> Target:
    return _enrollment(config)._replace(
        loosened=config.false_match_rate > FALSE_MATCH_RATE, source=source_name(config.source)
    )


def _subject(request: Any, *others: str) -> Target:
    gallery, subject = parse_subject(request.name)
    return Target(gallery, (subject, *map(subject_id, others)))


def _gallery(name: str) -> Target:
    return Target(parse_gallery(name))


def _any_gallery(name: str) -> Target:
    return _gallery(name) if name else Target()


RULES = {
    "Identify": Rule(Role.SENSOR, lambda r: _search(r.config), search=True),
    "Verify": Rule(Role.SENSOR, lambda r: _claim(r.config)),
    "StreamingIdentify": Rule(
        Role.SENSOR, lambda c: _search(c.identify)._replace(endless=c.stream.continuous), search=True
    ),
    "StreamingVerify": Rule(Role.SENSOR, lambda c: _claim(c.verify)._replace(endless=c.stream.continuous)),
    "Assess": Rule(Role.SENSOR, lambda _: Target()),
    "ListTraits": Rule(Role.SENSOR, lambda _: Target()),
    "GetLimits": Rule(Role.SENSOR, lambda _: Target()),
    "GetOwnApiKey": Rule(Role.SENSOR, lambda _: Target()),
    "Compare": Rule(Role.INTEGRATOR, lambda r: Target(source=source_name(r.source))),
    "Feedback": Rule(Role.INTEGRATOR, lambda r: Target(token=r.feedback_token)),
    "Enroll": Rule(Role.INTEGRATOR, lambda r: _enrollment(r.config)),
    "StreamingEnroll": Rule(Role.INTEGRATOR, lambda c: _enrollment(c.enroll)),
    "GetSubject": Rule(Role.INTEGRATOR, _subject),
    "ListSubjects": Rule(Role.INTEGRATOR, lambda r: _gallery(r.parent)),
    "FindDuplicates": Rule(Role.INTEGRATOR, lambda r: _gallery(r.parent)),
    "UpdateSubject": Rule(Role.INTEGRATOR, lambda r: _subject(r.subject)),
    "DeleteSubject": Rule(Role.INTEGRATOR, _subject, durable_audit=True),
    "UnlockSubject": Rule(Role.INTEGRATOR, _subject, durable_audit=True),
    "MergeSubjects": Rule(Role.INTEGRATOR, lambda r: _subject(r, r.duplicate), durable_audit=True),
    "DeleteTemplate": Rule(Role.INTEGRATOR, _subject, durable_audit=True),
    "ListReviews": Rule(Role.INTEGRATOR, lambda r: _gallery(r.parent)),
    "MarkDifferent": Rule(Role.INTEGRATOR, lambda r: _subject(r, r.other), durable_audit=True),
    "GetGallery": Rule(Role.INTEGRATOR, lambda r: _gallery(r.name)),
    "GetHealth": Rule(Role.INTEGRATOR, lambda r: _gallery(r.gallery)),
    "ExportRecords": Rule(Role.ADMIN, _subject, durable_audit=True),
    "CreateGallery": Rule(Role.ADMIN, lambda r: Target(gallery_id(r.gallery_id)), durable_audit=True),
    "UpdateGallery": Rule(Role.ADMIN, lambda r: _gallery(r.gallery.name), durable_audit=True),
    "DeleteGallery": Rule(Role.ADMIN, lambda r: _gallery(r.name), durable_audit=True),
    # The services keep these within the key's own galleries.
    "ListGalleries": Rule(Role.INTEGRATOR, lambda _: Target()),
    "ListEvents": Rule(Role.INTEGRATOR, lambda r: _any_gallery(r.filter.gallery)),
    "WatchEvents": Rule(Role.INTEGRATOR, lambda r: _any_gallery(r.filter.gallery)),
    "ListAuditEntries": Rule(Role.ADMIN, lambda r: _any_gallery(r.gallery)),
    "CreateApiKey": Rule(Role.ADMIN, lambda _: Target()),
    "ListApiKeys": Rule(Role.ADMIN, lambda _: Target()),
    "RevokeApiKey": Rule(Role.ADMIN, lambda _: Target()),
}

# By message. Whatever is inside a `CaptureReport`, `TraitLiveness` or `Box` depends on the probe alone.
_SEEN_BY_SENSORS = {
    "IdentifyResponse": {"decision", "faces"},
    "VerifyResponse": {"decision"},
    "StreamingIdentifyResponse": {"interim", "decision"},
    "StreamingVerifyResponse": {"interim", "decision"},
    "Decision": {
        "outcome",
        "subject",
        "reason_code",
        "reason",
        "liveness",
        "trait_liveness",
        "captures",
        "box",
        "call_id",
        "ambiguous",
        "left_out",
        "departed",
        "last_seen_offset_seconds",
        "id",
        "time",
        "source",
        "track",
        "gallery",
        "attributes",  # the engine gives a sensor only those that the gallery allows
    },
    "Interim": {"captures", "track", "pace"},
    "Pace": {"frame_pause_seconds", "still_pause_seconds"},
    "Limits": {"max_upload_bytes", "max_captures"},
    "ApiKey": {"name", "id", "role", "galleries"},
}
_SEEN_WHOLE = ("CaptureReport", "TraitLiveness", "Box", "Timestamp", "AssessResponse", "ListTraitsResponse")


def rule_for(principal: Principal, rpc: str) -> Rule:
    if rpc not in RULES or principal.role < RULES[rpc].role:
        raise Forbidden("ROLE_TOO_LOW", f"A key with the role {principal.role} may not call {rpc}.")
    return RULES[rpc]


def check_target(principal: Principal, target: Target) -> None:
    for gallery in (target.gallery, *target.more_galleries):
        if principal.galleries and gallery and gallery not in principal.galleries:
            raise Forbidden("GALLERY_NOT_ALLOWED", f"This key is not for the gallery {gallery!r}.")
    if target.loosened and principal.role is Role.SENSOR:
        raise Forbidden("RATE_NOT_ALLOWED", "A sensor's key may not ask for a looser rate than the default.")


def redact(principal: Principal, reply: Message) -> None:
    """Takes out whatever would tell a sensor how near a miss was."""
    if principal.role is not Role.SENSOR or reply.DESCRIPTOR.name in _SEEN_WHOLE:
        return
    seen = _SEEN_BY_SENSORS.get(reply.DESCRIPTOR.name, set())
    if isinstance(reply, Decision) and reply.outcome == Outcome.OUTCOME_NO_MATCH:
        seen = seen - {"reason_code", "reason"}  # a rule is named only where the score was high enough
    for field, value in reply.ListFields():
        if field.name not in seen:
            reply.ClearField(field.name)
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for part in value if field.is_repeated else [value]:
                redact(principal, part)
