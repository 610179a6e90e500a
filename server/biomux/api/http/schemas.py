"""JSON schemas of the messages, with the protos' comments."""

import json
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from biomux.api.http.fields import FIELD_MASK, TIMESTAMP, is_map, type_name
from biomux.api.http.json_bodies import is_output_only

Schema = dict[str, Any]

_COMMENTS: dict[str, str] = json.loads(files("biomux_client.v1").joinpath("comments.json").read_text())
_SCALARS: dict[int, Schema] = {
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_STRING: {"type": "string"},
    Field.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    Field.TYPE_FLOAT: {"type": "number"},
    Field.TYPE_DOUBLE: {"type": "number"},
    Field.TYPE_INT32: {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1},
    Field.TYPE_UINT32: {"type": "integer", "minimum": 0, "maximum": 2**32 - 1},
    Field.TYPE_UINT64: {"type": "string", "pattern": "^[0-9]+$"},
}
_KNOWN: dict[str, Schema] = {
    TIMESTAMP: {"type": "string", "format": "date-time"},
    FIELD_MASK: {"type": "string"},
}
_INPUT = "Input"


def comment(descriptor: Any) -> str:
    return _COMMENTS.get(descriptor.full_name.removeprefix("biomux.v1."), "")


class Schemas:
    """A message in a request has a schema of its own, as protobuf's JSON takes more than it gives."""

    def __init__(self) -> None:
        self.by_name: dict[str, Schema] = {}

    def of_message(self, message: Any, *, sent: bool = False) -> Schema:
        name = message.name + _INPUT * (sent and not message.name.endswith("Request"))
        if name not in self.by_name:
            schema: Schema = self.by_name.setdefault(
                name, {"type": "object", "description": comment(message)}
            )
            schema["properties"] = {field.json_name: self._in_json(field, sent) for field in message.fields}
            if sent:
                schema["additionalProperties"] = False
            else:
                schema["required"] = [field.json_name for field in message.fields if not field.has_presence]
        return {"$ref": f"#/components/schemas/{name}"}

    def of_field(self, field: Any, *, sent: bool = False) -> Schema:
        if is_map(field):
            return {
                "type": "object",
                "additionalProperties": self._of_value(field.message_type.fields[1], sent),
            }
        value = self._of_value(field, sent)
        return {"type": "array", "items": value} if field.is_repeated else value

    def _in_json(self, field: Any, sent: bool) -> Schema:
        schema = self.of_field(field, sent=sent)
        if sent:
            is_number = schema.get("type") in ("number", "integer") or field.type == Field.TYPE_UINT64
            other_forms = [{"type": "integer"}] * bool(field.enum_type or field.type == Field.TYPE_UINT64)
            other_forms += [{"type": "string", "description": "The number, quoted."}] * bool(
                is_number or field.enum_type
            )
            schema = {"anyOf": [schema, *other_forms, {"type": "null"}]}
        return schema | {"description": "Ignored. " * (sent and is_output_only(field)) + comment(field)}

    def _of_value(self, field: Any, sent: bool) -> Schema:
        if enum := field.enum_type:
            meanings = [f"{each.name}: {_COMMENTS[f'{enum.name}.{each.name}']}" for each in enum.values[1:]]
            description = "\n\n".join([comment(enum), *meanings])
            self.by_name[enum.name] = {
                "type": "string",
                "enum": list(enum.values_by_name),
                "description": description,
            }
            return {"$ref": f"#/components/schemas/{enum.name}"}
        if field.message_type:
            return _KNOWN.get(type_name(field)) or self.of_message(field.message_type, sent=sent)
        return _SCALARS[field.type]
