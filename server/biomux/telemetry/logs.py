"""Where log lines go: to standard error, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from biomux.settings import Settings
from biomux.telemetry.calls import CALL

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value}" for name, value in _fields(record).items())
        return " ".join([self.formatTime(record), record.levelname, record.message, *fields])


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(_fields(record) | line, default=str)


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    """What was given as `extra`, and the id of the call that is being served."""
    call = {"call": found.id} if (found := CALL.get()) else {}
    return call | {name: value for name, value in vars(record).items() if name not in _BUILT_IN}


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("biomux").setLevel(settings.log_level.upper())  # libraries' debug lines may hold data
