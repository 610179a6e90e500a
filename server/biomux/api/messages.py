"""Between the protos and the engine's values, whose fields have the same names."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from biomux.engine.requests import Capture
from biomux.errors import InvalidRequest, Unusable, require
from biomux.media.audio import raw_audio
from biomux.media.images import raw_image
from biomux.sdk import Audio, Box, Hint, Image
from biomux_client.v1 import captures_pb2

M = TypeVar("M", bound=Message)

MAX_CAPTURES = 256
MAX_UPLOAD_BYTES = 48 << 20
"""Of a request over HTTP."""
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # the years 1 to 9999
_SCALARS = {type(None), str, float, int, bool, bytes}
_LAYOUTS = {
    n: name.removeprefix("PIXEL_LAYOUT_").lower() for name, n in captures_pb2.PixelLayout.items() if n
}
_ENCODINGS = {
    n: name.removeprefix("AUDIO_ENCODING_").lower() for name, n in captures_pb2.AudioEncoding.items() if n
}


def given(message: Message, *names: str) -> dict[str, Any]:
    """Those of the optional fields that are set, so that the engine's defaults apply to the rest."""
    return {name: getattr(message, name) for name in names if message.HasField(name)}


def check_count(captures: Any, field: str = "captures") -> None:
    if not 0 < len(captures) <= MAX_CAPTURES:
        raise InvalidRequest("BAD_CAPTURE_COUNT", f"{field} must hold 1 to {MAX_CAPTURES} captures.")


def to_capture(message: captures_pb2.Capture) -> Capture:
    return Capture(
        message.trait,
        _content(message),
        message.position,
        **given(message, "dpi", "offset_seconds", "channel"),
    )


def _content(message: captures_pb2.Capture) -> bytes | Image | Audio:
    frame, audio = message.frame, message.audio
    match message.WhichOneof("content"):
        case "file":
            return message.file
        case "frame" if frame.layout in _LAYOUTS:
            return raw_image(frame.data, frame.width, frame.height, _LAYOUTS[frame.layout])
        case "audio" if audio.encoding in _ENCODINGS:
            try:
                return raw_audio(
                    audio.data, _ENCODINGS[audio.encoding], audio.sample_rate, audio.channels or 1
                )
            except Unusable as fault:
                raise InvalidRequest("BAD_AUDIO", fault.message) from None
    raise InvalidRequest(
        "BAD_CAPTURE", "A capture needs a file, a frame with its layout, or audio with its encoding."
    )


def timestamp(seconds: float) -> Timestamp:
    whole, microseconds = divmod(round(seconds * 1e6), 10**6)
    return Timestamp(seconds=whole, nanos=microseconds * 1000)


def seconds_of(message: Message, name: str) -> float | None:
    """Of a timestamp field, since 1970."""
    if not message.HasField(name):
        return None
    moment = getattr(message, name)
    require(
        (_FIRST_SECOND, 0) <= (moment.seconds, moment.nanos) <= (_LAST_SECOND, 0)
        and 0 <= moment.nanos < 10**9,
        f"{name} is no valid time",
    )
    return float((moment.seconds * 10**6 + moment.nanos // 1000) / 10**6)


def to_message(kind: type[M], value: object) -> M:
    return kind(**_plain(value))


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if hasattr(value, "__dataclass_fields__"):
        return {name: item if type(item) in _SCALARS else _plain(item) for name, item in vars(value).items()}
    if isinstance(value, Hint):
        return {"reason_code": value.reason, "reason": value.message}
    if isinstance(value, Box):
        return value._asdict()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Enum):
        return _enum_name(value)
    if isinstance(value, Mapping):
        return {name: item if isinstance(item, str) else float(item) for name, item in value.items()}
    return value.item()  # one of NumPy's scalars, from a plugin


@cache
def _enum_name(value: Enum) -> str:
    return f"{re.sub('(?<=[a-z])(?=[A-Z])', '_', type(value).__name__).upper()}_{value.name}"
