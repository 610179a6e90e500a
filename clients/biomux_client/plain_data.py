"""Replies as the JSON that the command line prints and the sensor agent sends."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

_ENUM_PREFIXES = {"outcome": "OUTCOME_", "liveness": "LIVENESS_"}


def as_data(message: Message) -> dict[str, Any]:
    data = MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    for each in data.get("trait_liveness", ()):
        each |= _short_enums(each)
    return data | _short_enums(data)


def _short_enums(data: dict[str, Any]) -> dict[str, str]:
    return {name: data[name].partition(prefix)[2] for name, prefix in _ENUM_PREFIXES.items() if name in data}
