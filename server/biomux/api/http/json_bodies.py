"""Between messages and protobuf's JSON."""

import json
from collections import Counter
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from biomux.api.http.fields import is_map, type_name
from biomux.errors import InvalidRequest
from biomux_client.v1 import http_pb2


def as_json(message: Message) -> str:
    data = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    return json.dumps(data, ensure_ascii=False)


def merge_json(message: Any, text: str | bytes, *, patch: bool = False) -> list[str]:
    """Returns the paths that the text names, as an update mask has them. In a patch, null removes a map's entry."""
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
        _check_objects(message.DESCRIPTOR, data, "the body")
        fields = {_field(message.DESCRIPTOR, name): value for name, value in data.items()}
        paths = []
        for field, value in fields.items():
            if is_map(field) and isinstance(value, dict):
                value |= {key: "" for key, entry in value.items() if entry is None and patch}
                paths += [f"{field.name}.{key}" for key in value]
            elif field.name != "name" and not is_output_only(field):
                paths.append(field.name)
        json_format.ParseDict(data, message)
    except (
        json_format.ParseError,
        ValueError,
        RecursionError,
        SystemError,
    ) as error:  # the last for a lone surrogate
        raise InvalidRequest(
            "BAD_JSON", f"This is not a {message.DESCRIPTOR.name} in JSON: {error}"
        ) from None
    return paths


def is_output_only(field: Any) -> bool:
    return bool(field.GetOptions().Extensions[http_pb2.output_only])


def _field(message: Any, name: str) -> Any:
    return next((field for field in message.fields if name in (field.name, field.json_name)), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(name for name, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return found


def _check_objects(message: Any, data: Any, place: str) -> None:
    """Protobuf's parser takes an empty text or list for a message, and true for a number."""
    if not isinstance(data, dict):
        raise ValueError(f"{place} must be an object")
    for name, value in data.items():
        if not (field := _field(message, name)):
            raise ValueError(
                f"{place} has no field {name[:80]!r}. It has: {', '.join(each.json_name for each in message.fields)}"
            )
        if value is None or is_map(field):
            continue
        for each in value if field.is_repeated and isinstance(value, list) else [value]:
            if type_name(field).startswith("biomux."):
                _check_objects(field.message_type, each, name)
            elif field.type == field.TYPE_BYTES and isinstance(each, str) and ("," in each or "." in each):
                raise ValueError(f"{name} must be base64 alone, not a data: URL or a file's name")
            elif isinstance(each, bool) and field.type != field.TYPE_BOOL:
                raise ValueError(f"{name} can't be true or false")
