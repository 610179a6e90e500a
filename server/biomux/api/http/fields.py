"""Sets a request's fields from the text of a query or a form."""

import difflib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from biomux.errors import InvalidRequest

CAPTURE, FIELD_MASK, TIMESTAMP = "biomux.v1.Capture", "google.protobuf.FieldMask", "google.protobuf.Timestamp"
_FLATTENED = ("config", "filter")
_TRUTHS = {"true": True, "false": False}
_NAME_AND_KEY = re.compile(r"(?:(?:config|filter)\.)?([^.\[]*)(?:\.(.*)|\[(.*)\])?", re.DOTALL)


def type_name(field: Any) -> str:
    return str(field.message_type.full_name) if field.message_type else ""


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def text_fields(message: Any) -> dict[str, tuple[Any, ...]]:
    """By JSON name, the way to each field that text can set. Those of `config` and `filter` need no prefix."""
    return {way[-1].json_name: way for way in _ways(message)}


def set_fields(message: Any, given: Iterable[tuple[str, str]]) -> None:
    seen = set()
    for name, text in given:
        way, key = _find(message.DESCRIPTOR, name)
        *above, field = way
        if (field, key) in seen and (is_map(field) or not field.is_repeated):
            raise bad_field(f"{name} takes one value, but is given twice.")
        seen.add((field, key))
        holder = getattr(message, above[0].name) if above else message
        try:
            _set(holder, field, key, text)
        except (json_format.ParseError, ValueError, OverflowError) as error:
            raise bad_field(f"{name} can't be {text[:80]!r}. {_expected(field) or error}") from None


def bad_field(message: str) -> InvalidRequest:
    return InvalidRequest("BAD_FIELD", message)


def _ways(message: Any) -> Iterator[tuple[Any, ...]]:
    for field in message.fields:
        if field.name in _FLATTENED:
            yield from ((field, *way) for way in _ways(field.message_type))
        elif is_map(field) or type_name(field) in ("", FIELD_MASK, TIMESTAMP):
            yield (field,)


def _find(message: Any, name: str) -> tuple[tuple[Any, ...], str | None]:
    """In either of protobuf's spellings. An entry of a map is NAME.KEY or NAME[KEY]."""
    ways, parts = text_fields(message), _NAME_AND_KEY.fullmatch(name)
    way = parts and next(
        (way for way in ways.values() if parts[1] in (way[-1].name, way[-1].json_name)), None
    )
    if not parts or not way:
        near = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name[:80], ways, 1))
        raise bad_field(f"This call has no field {name[:80]!r}.{near}")
    key = parts[3] if parts[2] is None else parts[2]
    if is_map(way[-1]) != (key is not None):
        raise bad_field(f"Write {parts[1]}{'.NAME' * is_map(way[-1])}=VALUE.")
    return way, key


def _set(holder: Any, field: Any, key: str | None, text: str) -> None:
    if is_map(field):
        getattr(holder, field.name)[key] = text
    elif type_name(field) == FIELD_MASK:  # protobuf's own parser would respell the names of attributes too
        for head, dot, rest in (path.strip().partition(".") for path in text.split(",") if path):
            getattr(holder, field.name).paths.append(re.sub("(?=[A-Z])", "_", head).lower() + dot + rest)
    elif field.is_repeated:
        getattr(holder, field.name).append(text)
    else:
        json_format.ParseDict({field.name: _as_json(field, text)}, holder)


def _as_json(field: Any, text: str) -> Any:
    if field.type == FieldDescriptor.TYPE_BOOL:
        return _TRUTHS.get(text.lower(), text)
    if field.enum_type:
        return _choices(field).get(text.upper(), text if text in field.enum_type.values_by_name else "?")
    if type_name(field) == TIMESTAMP:
        return re.sub(r" (?=\d\d:\d\d$)", "+", text)  # a query reads an unescaped plus as a space
    return text


def _choices(field: Any) -> dict[str, str]:
    """An enum's values, by their names without its prefix."""
    unspecified, *values = field.enum_type.values
    return {
        each.name.removeprefix(unspecified.name.removesuffix("UNSPECIFIED")): each.name for each in values
    }


def _expected(field: Any) -> str:
    if field.enum_type:
        return f"It takes {', '.join(_choices(field))}."
    if type_name(field) == TIMESTAMP:
        return "It takes a time with its zone, such as 2027-01-31T08:00:00Z."
    return "It takes true or false." if field.type == FieldDescriptor.TYPE_BOOL else ""
