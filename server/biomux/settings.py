"""Settings: a flag beats a BIOMUX_* variable, which beats the TOML file."""

import difflib
import os
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from biomux.errors import InvalidRequest

PREFIX = "BIOMUX_"
MAX_SHARDS = 256
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Port = Annotated[int, Field(ge=0, le=65535)]
Count = Annotated[int, Field(ge=1)]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda text: text.lower().replace(",", " ").split() if isinstance(text, str) else text),
]
AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class Settings(BaseModel):
    """docs/settings.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    data_dir: UserPath = Field(default_factory=lambda: user_data_path("biomux"))
    models_dir: UserPath = Field(default_factory=lambda: user_cache_path("biomux") / "models")
    previous_models_dir: UserPath | None = None
    bundles_dir: UserPath | None = None
    plugins: Names | None = None

    server: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    tls_ca: UserPath | None = None
    tls_client_cert: UserPath | None = None
    tls_client_key: UserPath | None = None

    host: str = "127.0.0.1"
    port: Port = 50051
    tls_cert: UserPath | None = None
    tls_key: UserPath | None = None
    tls_client_ca: UserPath | None = None
    local_key: bool = True
    audit_days: Annotated[float, Field(gt=0)] = 365
    max_streams_per_key: Count = 256
    max_stream_captures: Count = 200_000
    metrics_host: str = "127.0.0.1"
    metrics_port: Port = 9464
    console: bool = True
    console_host: str = "127.0.0.1"
    console_port: Port | None = None
    workers: Count = max(1, CORES // 2) if sys.platform == "linux" else 1
    max_queue: Count = 256
    memory_mb: Count = 1024
    calls_per_second: Annotated[float, Field(gt=0)] = 2000
    sensor_calls_per_second: Annotated[float, Field(gt=0)] = 200
    failed_searches_per_minute: Annotated[float, Field(gt=0)] = 120
    idle_seconds: Annotated[float, Field(gt=0)] = 60

    database_url: str | None = Field(default=None, repr=False)
    database_timeout_seconds: Annotated[float, Field(ge=0.1, le=3600)] = 30
    template_keys: UserPath | None = None
    redis_url: str | None = Field(default=None, repr=False)
    redis_cluster: bool = False
    search: Annotated[Literal["memory", "redis"], AnyCase] = "memory"
    search_shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 12
    search_effort: Annotated[int, Field(ge=1, le=100_000)] = 800
    template_cache_mb: Count = 64
    triton: str | None = None
    previous_triton: str | None = None
    triton_ca: UserPath | None = None
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "warning"
    slow_call_seconds: Annotated[float, Field(ge=0)] = 1
    otlp_endpoint: Annotated[str, Field(pattern="(?i)^https?://")] | None = None
    watch_seconds: Annotated[float, Field(gt=0)] = 60

    @property
    def bundles(self) -> Path:
        return self.bundles_dir or self.data_dir / "bundles"


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }
    named = variables.pop("config", None)
    config = config or (Path(named) if named else None)
    layers = {
        f"in {config}": _read_file(config) if config else {},
        f"in the {PREFIX}* variables": variables,
        "on the command line": {name: value for name, value in flags.items() if value is not None},
    }
    try:
        return Settings(**{name: value for layer in layers.values() for name, value in layer.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        place = [place for place, layer in layers.items() if name in layer][-1]
        if fault["type"] != "extra_forbidden":
            raise InvalidRequest("BAD_SETTING", f"The setting {name} {place}: {fault['msg']}.") from None
        advice = "".join(
            f" Did you mean {near}?" for near in difflib.get_close_matches(name, Settings.model_fields, 1)
        )
        raise InvalidRequest("UNKNOWN_SETTING", f"Unknown setting {name} {place}.{advice}") from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidRequest("BAD_SETTINGS_FILE", f"Can't read {path} as TOML in UTF-8: {error}") from None
    return {name.lower().replace("-", "_"): value for name, value in table.items() if value != ""}
