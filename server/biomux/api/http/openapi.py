"""The OpenAPI document of the routes."""

import re
from collections.abc import Collection, Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from biomux.api.http.failures import STATUS_OF_CODE, STATUS_OF_REASON
from biomux.api.http.fields import is_map, text_fields
from biomux.api.http.forms import OF_EVERY_CAPTURE, REFERENCE, capture_fields
from biomux.api.http.routes import Route
from biomux.api.http.schemas import Schema, Schemas, comment
from biomux.engine.requests import RECORD
from biomux.names import GALLERY_ID, MAX_SUBJECT_CHARACTERS
from biomux.security.permissions import RULES
from biomux_client.v1.captures_pb2 import Capture

_ABOUT = """\
The gRPC API as JSON. Send an API key as "Authorization: Bearer KEY".

A call that takes captures also takes a multipart form. Name each file's field TRAIT or TRAIT.POSITION, with \
"reference." before it for a reference of Compare. In a form or a query, write an entry of a map as NAME.KEY=VALUE.

Streams are listed under x-streams. A WebSocket carries each request and reply as a text message. Without the header, \
its first message is "Bearer KEY". An empty message ends the requests. Each server-sent event has an Event as its \
data and a cursor as its id."""
_FILE = {"type": "string", "format": "binary"}
_TEXT = {"type": "string", "minLength": 1}
_PATH_PARAMETERS: dict[str, Schema] = {
    "gallery": {"type": "string", "pattern": f"^{GALLERY_ID}$", "examples": ["default"]},
    "subject": _TEXT | {"maxLength": MAX_SUBJECT_CHARACTERS},
}
_ERROR: Schema = {
    "type": "object",
    "description": "As Google's APIs send it. The first of `details` has the `reason`, and the second the `requestId`.",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "description": "Its `code` is the HTTP status, and its `status` the gRPC code.",
            "required": ["code", "status", "message", "details"],
            "properties": {
                "code": {"type": "integer"},
                "status": {"enum": list(STATUS_OF_CODE)},
                "message": {"type": "string"},
                "details": {"type": "array", "items": {"type": "object", "required": ["@type"]}},
            },
        }
    },
}
_FAILURES = {
    str(status.value): {"$ref": "#/components/responses/Error"}
    for status in HTTPStatus
    if status in (*STATUS_OF_CODE.values(), *STATUS_OF_REASON.values())
}


def openapi(routes: Sequence[Route], traits: Collection[str]) -> dict[str, Any]:
    schemas, paths, streams = Schemas(), dict[str, Any](), dict[str, Any]()
    for route in routes:
        (paths if route.is_unary else streams).setdefault(route.path, {})[route.method.lower()] = _operation(
            route, schemas, traits
        )
    error = {"description": "An error.", "content": _as_json({"$ref": "#/components/schemas/Error"})}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Biomux", "version": version("biomux"), "description": _ABOUT},
        "security": [{"apiKey": []}],
        "paths": paths,
        "x-streams": streams,
        "components": {
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": error},
            "schemas": dict(sorted((schemas.by_name | {"Error": _ERROR}).items())),
        },
    }


def _operation(route: Route, schemas: Schemas, traits: Collection[str]) -> dict[str, Any]:
    rpc, request = route.rpc, route.rpc.input_type
    free = {
        name: way[-1]
        for name, way in text_fields(request).items()
        if ".".join(field.name for field in way) not in route.fields
    }
    parameters = [
        {"name": name, "in": "path", "required": True, "description": "Its id, percent-encoded."}
        | {"schema": _PATH_PARAMETERS.get(name, _TEXT)}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if route.body != "*":
        parameters += [
            {"name": name, "in": "query", "description": comment(field), "schema": schemas.of_field(field)}
            | ({"style": "deepObject", "explode": True} if is_map(field) else {})
            for name, field in free.items()
        ]
    carrier = "a WebSocket" if rpc.client_streaming else "server-sent events" * rpc.server_streaming
    operation = {
        "operationId": rpc.name,
        "tags": [rpc.containing_service.name.removesuffix("Service")],
        "description": f"{comment(rpc)}{f' Over {carrier}.' * bool(carrier)} Least role: {RULES[rpc.name].role}.",
        "parameters": parameters,
        "responses": {
            "200": {"description": "The reply.", "content": _as_json(schemas.of_message(rpc.output_type))}
        }
        | _FAILURES,
    }
    if route.body or rpc.client_streaming:
        body = request if route.body in ("*", "") else request.fields_by_name[route.body].message_type
        content = _as_json(schemas.of_message(body, sent=True))
        if sides := capture_fields(request):
            content["multipart/form-data"] = {
                "schema": _form(free, schemas, traits, references=len(sides) > 1)
            }
        operation["requestBody"] = {"content": content}
    return operation


def _form(fields: dict[str, Any], schemas: Schemas, traits: Collection[str], *, references: bool) -> Schema:
    files = {
        prefix + trait: _FILE | {"description": "A capture. The field may be repeated."}
        for prefix in ("", REFERENCE)[: 1 + references]
        for trait in (*traits, RECORD)
    }
    fields = fields | {name: Capture.DESCRIPTOR.fields_by_name[name] for name in OF_EVERY_CAPTURE}
    texts = {
        name: schemas.of_field(field) | {"description": comment(field)}
        for name, field in fields.items()
        if not is_map(field)
    }
    maps = {
        f"^{name}\\.": {"type": "string", "description": comment(field)}
        for name, field in fields.items()
        if is_map(field)
    }
    return {"type": "object", "properties": files | texts, "patternProperties": maps}


def _as_json(schema: Schema) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
