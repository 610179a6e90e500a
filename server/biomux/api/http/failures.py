"""Errors as Google's APIs send them over HTTP."""

from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from biomux.api.http.routes import WrongMethod, no_such_route
from biomux.api.outcomes import DOMAIN, CallFailed, failure_of
from biomux_client.tags import CALL_ID_HEADER

STATUS_OF_CODE = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
STATUS_OF_REASON = {"WRONG_METHOD": 405, "BODY_STALLED": 408, "TOO_LARGE": 413, "WRONG_CONTENT_TYPE": 415}
"""Faults that only HTTP has."""


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    error: Exception
    try:
        return await handler(request)
    except web.HTTPNotFound:
        error = no_such_route()
    except web.HTTPMethodNotAllowed as refusal:
        error = WrongMethod(sorted(refusal.allowed_methods))
    except Exception as other:
        error = other
    body = error_body(failure := failure_of(error))
    headers = {CALL_ID_HEADER: failure.call_id} if failure.call_id else {}
    if isinstance(error, WrongMethod):
        headers["Allow"] = ", ".join(error.allowed)
    if failure.code == "UNAUTHENTICATED":
        headers["WWW-Authenticate"] = "Bearer"
    del error  # its traceback would hold the captures in a cycle
    return web.json_response(body, status=body["error"]["code"], headers=headers)


def error_body(failure: CallFailed) -> dict[str, Any]:
    kind = "type.googleapis.com/google.rpc."
    details = [{"@type": f"{kind}ErrorInfo", "reason": failure.reason, "domain": DOMAIN}]
    if failure.call_id:
        details.append({"@type": f"{kind}RequestInfo", "requestId": failure.call_id})
    code = STATUS_OF_REASON.get(failure.reason, STATUS_OF_CODE[failure.code])
    return {"error": {"code": code, "status": failure.code, "message": failure.message, "details": details}}
