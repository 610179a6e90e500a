"""Builds an RPC's request from the path, the query and the body."""

import asyncio
from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf import message_factory

from biomux.api.http.fields import bad_field, set_fields
from biomux.api.http.forms import capture_fields, merge_form
from biomux.api.http.json_bodies import merge_json
from biomux.api.http.routes import Route
from biomux.api.http.uploads import Upload
from biomux.errors import InvalidRequest

_PARSED_AT_ONCE_BYTES = 64 << 10


def new_request(route: Route) -> Any:
    return message_factory.GetMessageClass(route.rpc.input_type)()


async def bound(route: Route, parameters: Mapping[str, str], upload: Upload, traits: Collection[str]) -> Any:
    message, named = new_request(route), list[str]()
    try:
        texts = parse_qsl(upload.request.rel_url.raw_query_string, keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise bad_field("The query is not percent-encoded UTF-8.") from None
    async with upload.reading():
        if upload.request.content_type == "multipart/form-data":
            if not capture_fields(message.DESCRIPTOR):
                raise InvalidRequest(
                    "WRONG_CONTENT_TYPE", "This call takes no files. Send JSON, or use the query."
                )
            texts += merge_form(message, await upload.parts(), traits)
        elif body := await upload.whole():  # whatever its type says, as curl's -d calls JSON a form
            named = await _merge_body(route, message, body)
    set_fields(message, texts)
    if route.method == "PATCH" and not message.update_mask.paths:
        message.update_mask.paths.extend(named)
    for path, template in route.fields.items():
        *above, name = path.split(".")
        holder, value = reduce(getattr, above, message), template.format_map(parameters)
        if getattr(holder, name) not in ("", value):
            raise bad_field(
                f"The path gives {value!r} as {name}, but the request gives {getattr(holder, name)[:300]!r}."
            )
        setattr(holder, name, value)
    return message


async def _merge_body(route: Route, message: Any, body: bytes) -> list[str]:
    if not route.body:
        raise bad_field(f"{route.method} takes no body here. Use the query.")
    target = message if route.body == "*" else getattr(message, route.body)
    if len(body) > _PARSED_AT_ONCE_BYTES:
        return await asyncio.to_thread(merge_json, target, body, patch=route.method == "PATCH")
    return merge_json(target, body, patch=route.method == "PATCH")
