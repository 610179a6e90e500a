"""The errors that a call raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc


class CallError(Exception):
    """`code` is the gRPC status. `reason` is the server's ErrorInfo reason or, failing that, the code's name.

    `call_id` finds the call in the server's log and audit log.
    """

    def __init__(self, code: grpc.StatusCode, reason: str, message: str, call_id: str = "") -> None:
        super().__init__(code, reason, message, call_id)
        self.call_id = call_id
        self.code = code
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class SourceError(Exception):
    """A sensor or recording can't be read."""

    reason = "BAD_SOURCE"

    @property
    def message(self) -> str:
        return str(self)


@contextmanager
def translated(call_id: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise CallError(
            error.code(), _reason(error) or error.code().name, error.details() or "", call_id
        ) from None


def _reason(error: Any) -> str:
    from google.rpc import error_details_pb2, status_pb2

    info = error_details_pb2.ErrorInfo()
    for name, value in error.trailing_metadata() or ():
        if name == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                detail.Unpack(info)
    return str(info.reason)
