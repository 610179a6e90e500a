"""RecognitionService."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from google.protobuf.message import Message

from biomux.api.guard import CALLER, Read, Write
from biomux.api.messages import check_count, given, to_capture, to_message
from biomux.api.sessions import Sessions, counted
from biomux.engine.engine import Engine
from biomux.engine.requests import Query, Streaming
from biomux.engine.results import Decision, Interim
from biomux.errors import InvalidRequest
from biomux.evidence.thresholds import FALSE_MATCH_RATE, FALSE_POSITIVE_RATE
from biomux.names import parse_gallery, subject_id
from biomux.security.roles import Role
from biomux_client.v1 import decisions_pb2
from biomux_client.v1 import recognition_pb2 as pb

_decision = partial(to_message, decisions_pb2.Decision)


@dataclass(frozen=True)
class RecognitionService:
    engine: Engine
    sessions: Sessions

    async def Identify(self, request: pb.IdentifyRequest) -> pb.IdentifyResponse:
        start = partial(self.engine.recognition, _search(request.config))
        decisions = await self.sessions.unary("identify", start, request.captures)
        faces = [_decision(each) for each in decisions if each.box and request.config.each_face]
        return pb.IdentifyResponse(decision=_decision(decisions[0]), faces=faces)

    async def Verify(self, request: pb.VerifyRequest) -> pb.VerifyResponse:
        start = partial(self.engine.recognition, _claim(request.config))
        (decision,) = await self.sessions.unary("verify", start, request.captures)
        return pb.VerifyResponse(decision=_decision(decision))

    async def Compare(self, request: pb.CompareRequest) -> pb.CompareResponse:
        check_count(request.references, "references")
        check_count(request.probes, "probes")
        query = Query(_rate(request, "false_match_rate", FALSE_MATCH_RATE), explain=request.explain)
        sides = map(to_capture, request.references), map(to_capture, request.probes)
        decision = await self.sessions.jobs.run(self.engine.compare, query, *sides, request.check_liveness)
        return pb.CompareResponse(decision=_decision(counted("compare", [decision])[0]))

    async def Assess(self, request: pb.AssessRequest) -> pb.AssessResponse:
        check_count(request.captures)
        assessments = await self.sessions.jobs.run(self.engine.assess, map(to_capture, request.captures))
        return pb.AssessResponse(assessments=[to_message(pb.Assessment, each) for each in assessments])

    async def StreamingIdentify(self, read: Read, write: Write) -> None:
        config = await self.sessions.config(read)
        await self._stream(
            "identify",
            _search(config.identify),
            config.stream,
            read,
            write,
            pb.StreamingIdentifyResponse,
        )

    async def StreamingVerify(self, read: Read, write: Write) -> None:
        config = await self.sessions.config(read)
        await self._stream(
            "verify", _claim(config.verify), config.stream, read, write, pb.StreamingVerifyResponse
        )

    async def Feedback(self, request: pb.FeedbackRequest) -> pb.FeedbackResponse:
        if not request.subject and not request.stranger:
            raise InvalidRequest("TRUTH_MISSING", "Feedback needs the true subject, or stranger set to true.")
        truth = None if request.stranger else subject_id(request.subject)
        genuine, impostor = await self.sessions.jobs.run(self.engine.label, request.feedback_token, truth)
        return pb.FeedbackResponse(genuine_trials=genuine, impostor_trials=impostor)

    async def _stream(
        self,
        operation: str,
        query: Query,
        options: pb.StreamOptions,
        read: Read,
        write: Write,
        response: Callable[..., Message],
    ) -> None:
        def respond(event: Interim | Decision) -> Message:
            if isinstance(event, Interim):
                return response(interim=to_message(decisions_pb2.Interim, event))
            return response(decision=_decision(event))

        streaming = Streaming(
            options.continuous,
            decide_at_end=options.decide_at_end,
            require_blink=options.require_blink,
            every_frame=options.every_frame,
            **given(options, "window_seconds"),
        )
        start = partial(self.engine.recognition, query, streaming)
        await self.sessions.stream(operation, read, write, start, respond, every_frame=options.every_frame)


def _search(config: pb.IdentifyConfig) -> Query:
    return Query(
        _rate(config, "false_positive_rate", FALSE_POSITIVE_RATE),
        parse_gallery(config.gallery),
        each_face=config.each_face,
        explain=config.explain,
        want_feedback_token=config.want_feedback_token,
        more_galleries=tuple(map(parse_gallery, config.more_galleries)),
        where=dict(config.where),
        for_sensor=CALLER.get().role is Role.SENSOR,
        **given(config, "max_candidates"),
    )


def _claim(config: pb.VerifyConfig) -> Query:
    return Query(
        _rate(config, "false_match_rate", FALSE_MATCH_RATE),
        parse_gallery(config.gallery),
        subject_id(config.subject),
        explain=config.explain,
        want_feedback_token=config.want_feedback_token,
        for_sensor=CALLER.get().role is Role.SENSOR,
    )


def _rate(message: Message, field: str, default: float) -> float:
    return float(given(message, field).get(field, default))
