"""How a call ends, on any transport: its status, its timing and its error count."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from biomux import errors
from biomux.telemetry.metrics import ERRORS, RPC_SECONDS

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


def failure_of(error: Exception) -> CallFailed:
    """Counts the error, once."""
    if isinstance(error, CallFailed):
        return error
    if not isinstance(error, errors.BiomuxError):
        log.error("A call failed", exc_info=error)
        error = errors.BiomuxError("INTERNAL", "The server failed. Its log has the details.")
    if not isinstance(error, errors.Cancelled):
        ERRORS.labels(error.reason).inc()
    message = error.message.encode()[:_MAX_MESSAGE].decode(errors="ignore")
    return CallFailed(_CODES.get(type(error), "INTERNAL"), error.reason, message)


@contextmanager
def measured_call(rpc: str, is_past_deadline: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Times the block, and turns its error into `CallFailed`."""
    start, code, reason = perf_counter(), "OK", ""
    try:
        yield
    except asyncio.CancelledError:
        code = "DEADLINE_EXCEEDED" if is_past_deadline() else "CANCELLED"
        raise
    except Exception as error:
        failure = failure_of(error)
        code, reason = failure.code, failure.reason
        raise failure from None
    finally:
        seconds = perf_counter() - start
        RPC_SECONDS.labels(rpc, code).observe(seconds)
        log.debug("Call ended", extra={"rpc": rpc, "code": code, "reason": reason, "seconds": seconds})
