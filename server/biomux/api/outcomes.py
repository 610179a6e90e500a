"""How a call ends, on any transport: its status, its timing, its error count and its log line."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from time import perf_counter

from biomux import errors
from biomux.security.quotas import Allowance
from biomux.telemetry.calls import CALL, CallRecord, current_call
from biomux.telemetry.metrics import ERRORS, RPC_SECONDS
from biomux.telemetry.tracing import call_span, describe
from biomux_client.tags import CALL_ID_HEADER, call_id

DOMAIN = "biomux"
WARNINGS_PER_SECOND = 10
"""So that an overload doesn't flood the log too. The audit log has the rest."""
_SERVERS_FAULTS = {"INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"}
_LOGGED_CODES = _SERVERS_FAULTS | {"UNAUTHENTICATED", "PERMISSION_DENIED", "FAILED_PRECONDITION"}
_rpc_seconds = cache(RPC_SECONDS.labels)
_MAX_MESSAGE = 600  # a gRPC status travels in the headers, and clients refuse large ones
_CODES = {
    errors.InvalidRequest: "INVALID_ARGUMENT",
    errors.NotFound: "NOT_FOUND",
    errors.AlreadyExists: "ALREADY_EXISTS",
    errors.NotConfigured: "FAILED_PRECONDITION",
    errors.Conflict: "FAILED_PRECONDITION",
    errors.Locked: "FAILED_PRECONDITION",
    errors.Unavailable: "UNAVAILABLE",
    errors.Overloaded: "RESOURCE_EXHAUSTED",
    errors.Unauthenticated: "UNAUTHENTICATED",
    errors.Forbidden: "PERMISSION_DENIED",
    errors.TimedOut: "DEADLINE_EXCEEDED",
    errors.Cancelled: "CANCELLED",
}

log = logging.getLogger(__name__)


class CallFailed(Exception):
    """An error as the caller is to see it. `code` is the name of a gRPC status code."""

    def __init__(self, code: str, reason: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.message = message
        self.call_id = current_call().id


def is_stream(rpc: str) -> bool:
    """It lasts as long as its caller likes."""
    return rpc.startswith(("Streaming", "Watch"))


def failure_of(error: Exception) -> CallFailed:
    """Counts the error, once."""
    if isinstance(error, CallFailed):
        return error
    if not isinstance(error, errors.BiomuxError):
        log.error("A call failed", exc_info=error)
        error = errors.BiomuxError("INTERNAL", "The server failed. Its log has the details.")
    if not isinstance(error, errors.Cancelled):
        ERRORS.labels(error.reason).inc()
    message = error.message.encode(errors="backslashreplace")[:_MAX_MESSAGE].decode(errors="ignore")
    return CallFailed(_CODES.get(type(error), "INTERNAL"), error.reason, message)


class Outcomes:
    def __init__(self, slow_seconds: float) -> None:
        self._slow_seconds = slow_seconds
        self._warnings = Allowance(WARNINGS_PER_SECOND, 10 * WARNINGS_PER_SECOND)

    @contextmanager
    def measured(
        self, rpc: str, headers: Mapping[str, str], is_past_deadline: Callable[[], bool] = lambda: False
    ) -> Iterator[CallRecord]:
        """Makes the block a call: gives it an id, times it, and turns its error into `CallFailed`."""
        call, start, code, reason = (
            CallRecord(call_id(headers.get(CALL_ID_HEADER, ""))),
            perf_counter(),
            "OK",
            "",
        )
        token = CALL.set(call)
        with call_span(rpc, headers) as span:
            try:
                yield call
            except asyncio.CancelledError:
                code = "DEADLINE_EXCEEDED" if is_past_deadline() else "CANCELLED"
                raise
            except Exception as error:
                failure = failure_of(error)
                code, reason = failure.code, failure.reason
                raise failure from None
            finally:
                facts = {"rpc": rpc, "key": call.key, "code": code, "reason": reason}
                if span:
                    describe(span, facts | {"call": call.id}, failed=code in _SERVERS_FAULTS)
                self._note(call, facts, perf_counter() - start)
                CALL.reset(token)

    def _note(self, call: CallRecord, facts: Mapping[str, str], seconds: float) -> None:
        _rpc_seconds(facts["rpc"], facts["code"]).observe(seconds)
        slow = seconds >= self._slow_seconds and not is_stream(facts["rpc"])
        notable = (slow or facts["code"] in _LOGGED_CODES) and self._warnings.take()
        if log.isEnabledFor(level := logging.WARNING if notable else logging.DEBUG):
            stages = {stage: round(spent, 4) for stage, spent in call.stage_seconds.copy().items()}
            log.log(level, "Call ended", extra={**facts, "seconds": round(seconds, 4), "stages": stages})
