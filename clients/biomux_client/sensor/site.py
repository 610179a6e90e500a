"""What a site's file may say. docs/sensors.md describes each setting. No message here repeats a value."""

import base64
import os
import re
import socket
import ssl
import unicodedata
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictFloat,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from biomux_client.addresses import CAMERA_SCHEMES, host_of, is_address
from biomux_client.connection import DEFAULT_ADDRESS
from biomux_client.media.scene import FROZEN_SECONDS

LEAST_SECRET_BYTES = 24


def setting_name(typed: str) -> str:
    return typed.lower().replace("-", "_")


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _name(text: str) -> str:
    """It goes into MQTT topics."""
    _require(
        re.fullmatch(r"[^/+#]{1,64}", text) and text.isprintable(), "use 1 to 64 characters, without / + or #"
    )
    return unicodedata.normalize("NFC", text)


def _url(schemes: tuple[str, ...], text: str) -> str:
    starts = [f"{scheme}://" for scheme in schemes]
    _require(text.lower().startswith(tuple(starts)), f"it must start with {' or '.join(starts)}")
    _require(text.isprintable() and " " not in text, "it holds a space or an unseen character")
    try:
        parts = urlsplit(text)
        whole = parts.hostname and parts.port != 0 and "#" not in text
    except ValueError:
        whole = False
    _require(whole, "its host or port is wrong. In a password, write / ? # [ ] as %2F %3F %23 %5B %5D")
    # Otherwise the user's name could be taken for the host, and be sent the rest of the password.
    _require(
        "@" not in parts.path + parts.query,
        "it has an @ after a / or ?. In a password, write / ? as %2F %3F. After the host, write @ as %40",
    )
    return text


def _server(text: str) -> str:
    match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\]):([0-9]{1,5})", text, re.ASCII)
    _require(match and 0 < int(match[1]) < 1 << 16, "write host:port, such as biomux.example:50051")
    return text


def _gallery(text: str) -> str:
    _require(
        re.fullmatch(r"(galleries/)?[a-z0-9_-]{1,63}", text),
        "a gallery's id has lower-case letters, digits, - and _",
    )
    return text


def _listed(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _device(value: Any) -> int | str:
    _require(type(value) in (int, str) and str(value).strip(), "give a device's number or its name")
    text = str(value).strip()
    _require(not is_address(text), "give a network camera as url")
    _require(not re.fullmatch(r"-\d+", text), "a device's number starts at 0")
    return int(text) if text.isdecimal() else text


def _microphone(value: Any) -> bool | int | str:
    return (
        value
        if isinstance(value, bool)
        else {"true": True, "false": False}.get(str(value).lower(), _device(value))
    )


def _file(path: Path, context: ValidationInfo) -> Path:
    found = Path(context.context or "") / path.expanduser()
    _require(found.is_file() and os.access(found, os.R_OK), f"{found} is not a file that can be read")
    return found


def _authority(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise ValueError(f"{path} holds no PEM certificate") from None
    return path


def _api_key(text: str) -> str:
    _require(text, "set it, or BIOMUX_API_KEY, to a key from `biomux keys create NAME --role sensor`")
    _require(re.fullmatch(r"[!-~]+", text), "it holds a space or a character that no key has")
    return text


def _signing_secret(text: str) -> str:
    try:
        size = len(base64.b64decode(text.removeprefix("whsec_").rstrip("=") + "=="))
    except ValueError:
        size = 0
    whole = size >= LEAST_SECRET_BYTES and re.fullmatch(r"(whsec_)?[A-Za-z0-9+/]+=*", text)
    _require(whole, f"write whsec_ and then {LEAST_SECRET_BYTES} or more random bytes in base64")
    return text


def _variable(name: str, default: str | None = None) -> Any:
    return Field(default_factory=lambda: os.environ.get(f"BIOMUX_{name}") or default, validate_default=True)


_HIDDEN, _HOST_ALONE = PlainSerializer(lambda _: "(hidden)"), PlainSerializer(host_of)
Name = Annotated[str, AfterValidator(_name)]
Word = Annotated[str, Field(pattern=r"^\S+$")]
Gallery = Annotated[str, AfterValidator(_gallery)]
Topic = Annotated[str, Field(pattern=r"^[^\s+#$/]+(/[^\s+#/]+)*$")]
File = Annotated[Path, AfterValidator(_file)]
Authority = Annotated[File, AfterValidator(_authority)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_spelling(cls, table: Any) -> Any:
        _require(isinstance(table, dict), "it must be a table of settings")
        named = {setting_name(name): value for name, value in table.items()}
        _require(len(named) == len(table), "a setting is given twice, in two spellings")
        return named


class Source(_Table):
    url: Annotated[str, AfterValidator(partial(_url, CAMERA_SCHEMES)), _HOST_ALONE] | None = None
    camera: Annotated[Any, PlainValidator(_device)] = None
    microphone: Annotated[Any, PlainValidator(_microphone)] = False
    audio: bool = False
    trait: Word = "face"
    gallery: Gallery = "default"
    more_galleries: Annotated[tuple[Gallery, ...], BeforeValidator(_listed)] = ()
    each_face: bool = False
    require_blink: bool = False
    window_seconds: Annotated[StrictFloat, Field(gt=0, le=60)] = 5
    false_positive_rate: Annotated[StrictFloat, Field(gt=0, lt=1)] | None = None
    frozen_seconds: Annotated[StrictFloat, Field(ge=1)] = FROZEN_SECONDS

    @property
    def has_pictures(self) -> bool:
        return self.url is not None or self.camera is not None

    @model_validator(mode="after")
    def _one_of_each_medium(self) -> Self:
        _require(self.has_pictures or self.microphone is not False, "give it a url, a camera or a microphone")
        _require(self.url is None or self.camera is None, "give it a url or a camera, not both")
        _require(self.url or not self.audio, "audio is a network camera's sound. Use microphone")
        _require(self.microphone is False or not self.audio, "give it audio or a microphone, not both")
        return self


class Mqtt(_Table):
    url: Annotated[str, AfterValidator(partial(_url, ("mqtt", "mqtts"))), _HOST_ALONE]
    tls_ca: Authority | None = None
    topic: Topic = "biomux"
    discovery: bool = True
    discovery_topic: Topic = "homeassistant"

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @model_validator(mode="after")
    def _tls_as_meant(self) -> Self:
        _require(self.uses_tls or not self.tls_ca, "tls_ca needs a url that starts with mqtts://")
        return self


class Webhook(_Table):
    url: Annotated[str, AfterValidator(partial(_url, ("http", "https"))), _HOST_ALONE]
    secret: Annotated[str, AfterValidator(_signing_secret), _HIDDEN]
    tls_ca: Authority | None = None


class Site(_Table):
    name: Name = Field(default_factory=socket.gethostname)
    servers: Annotated[
        tuple[Annotated[str, AfterValidator(_server)], ...], BeforeValidator(_listed), Field(min_length=1)
    ] = _variable("SERVER", DEFAULT_ADDRESS)
    api_key: Annotated[str, AfterValidator(_api_key), _HIDDEN] = _variable("API_KEY", "")
    tls_ca: Authority | None = _variable("TLS_CA")
    tls_client_cert: File | None = _variable("TLS_CLIENT_CERT")
    tls_client_key: File | None = _variable("TLS_CLIENT_KEY")
    deliver_within_seconds: Annotated[StrictFloat, Field(gt=0, le=3600)] = 5
    metrics_host: Word = "127.0.0.1"
    metrics_port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    sources: Annotated[dict[Name, Source], Field(min_length=1)]
    mqtt: Mqtt | None = None
    webhooks: tuple[Webhook, ...] = ()

    @model_validator(mode="after")
    def _whole_identity(self) -> Self:
        _require(
            bool(self.tls_client_cert) == bool(self.tls_client_key),
            "set both tls_client_cert and tls_client_key",
        )
        return self
