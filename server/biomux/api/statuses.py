"""Errors to gRPC statuses."""

import logging

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from biomux import errors

DOMAIN = "biomux"
_MAX_MESSAGE = 600  # a status travels in the headers, and clients refuse large ones
_CODES = {
    errors.InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.NotConfigured: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.TimedOut: grpc.StatusCode.DEADLINE_EXCEEDED,
}

log = logging.getLogger(__name__)


def status_of(error: Exception) -> grpc.Status:
    if not isinstance(error, errors.BiomuxError):
        log.error("A call failed", exc_info=error)
        error = errors.BiomuxError("INTERNAL", "The server failed. Its log has the details.")
    code = _CODES.get(type(error), grpc.StatusCode.INTERNAL)
    info = any_pb2.Any()
    info.Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    message = error.message.encode()[:_MAX_MESSAGE].decode(errors="ignore")
    status: grpc.Status = rpc_status.to_status(
        status_pb2.Status(code=code.value[0], message=message, details=[info])
    )
    return status
