"""Makes a request of a multipart form. A file's field is named [reference.]TRAIT[.POSITION]."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from biomux.api.http.fields import CAPTURE, bad_field, set_fields, type_name
from biomux.engine.requests import RECORD
from biomux_client.v1.captures_pb2 import Capture

REFERENCE = "reference."
OF_EVERY_CAPTURE = ("dpi", "channel", "position")


class Part(NamedTuple):
    name: str
    is_file: bool
    content: bytes


def capture_fields(request: Any) -> list[str]:
    """The probes' is the last."""
    return [field.name for field in request.fields if type_name(field) == CAPTURE]


def merge_form(message: Any, parts: Sequence[Part], traits: Collection[str]) -> list[tuple[str, str]]:
    """Adds the captures, and returns the other fields."""
    *references, probes = capture_fields(message.DESCRIPTOR)
    texts = [(part.name, _text(part, traits)) for part in parts if not part.is_file]
    set_fields(shared := Capture(), [each for each in texts if each[0] in OF_EVERY_CAPTURE])
    for name, is_file, content in parts:
        if is_file:
            is_reference = bool(references) and name.startswith(REFERENCE)
            trait, position = _slot(name.removeprefix(REFERENCE) if is_reference else name)
            capture = getattr(message, references[0] if is_reference else probes).add()
            capture.CopyFrom(shared)
            capture.trait, capture.position, capture.file = trait, position or shared.position, content
    return [each for each in texts if each[0] not in OF_EVERY_CAPTURE]


def _slot(name: str) -> tuple[str, str]:
    trait, _, position = name.partition(".")
    return trait.lower().replace("-", "_"), position


def _text(part: Part, traits: Collection[str]) -> str:
    if _slot(part.name.removeprefix(REFERENCE))[0] in (*traits, RECORD):
        raise bad_field(f"{part.name} must be a file with a name. With curl, write -F {part.name}=@FILE.")
    try:
        return part.content.decode()
    except UnicodeError:
        raise bad_field(f"The field {part.name!r} is not UTF-8 text.") from None
