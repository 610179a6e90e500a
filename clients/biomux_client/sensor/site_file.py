"""Reads a site's file, and says on which line it is wrong."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from biomux_client.sensor.site import Mqtt, Site, Source, Webhook, setting_name

_TABLES: dict[str, type[BaseModel]] = {"sources": Source, "mqtt": Mqtt, "webhooks": Webhook}
_CAUSES = {
    "missing": "it is required",
    "string_pattern_mismatch": "it is empty, or holds a character that it may not",
    "float_type": "write a number, without quotes",
    "int_type": "write a whole number, without quotes",
    "string_type": "write text, in quotes",
    "too_short": "give at least one",
    "dict_type": "write each source as [sources.NAME]",
}


class SiteError(Exception):
    """The agent can't start as the file says."""


def read_site(path: Path) -> Site:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return Site.model_validate(tomllib.loads(text), context=path.parent)
    except OSError as error:
        raise SiteError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise SiteError(f"{path}, line {line}: save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SiteError(f"{path} is not TOML: {_syntax_fault(text, str(error))}") from None
    except ValidationError as error:
        # A misspelt name is the cause of whatever is then missing.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = [part for part in fault["loc"] if part != "[key]"]
        line, name = _line_of(text, place), ".".join(part for part in place if isinstance(part, str))
        where = ": ".join(filter(None, [f"{path}, line {line}" if line else str(path), name]))
        raise SiteError(f"{where}: {_cause(fault)}") from None


def _syntax_fault(text: str, said: str) -> str:
    """It names a character that a word processor or a web page put there, as that may not show."""
    lines = text.split("\n")
    if not (place := re.search(r"line (\d+), column (\d+)", said)):
        return f"{said.replace('end of document', f'line {len(lines)}')}."
    found = lines[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return f"{said}." + ("" if found.isascii() else f" There is a {unicodedata.name(found, 'control code')}.")


def _cause(fault: ErrorDetails) -> str:
    table, name = fault["loc"][:1], str(fault["loc"][-1]) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        known = _TABLES[str(table[0])].model_fields if fault["loc"][1:] else Site.model_fields
        if name in Site.model_fields:
            return "this belongs above the first [table]."
        return "there is no such setting." + "".join(
            f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, 1)
        )
    if fault["type"] == "tuple_type" and name == "webhooks":
        return "write each as [[webhooks]], with two brackets."
    said = _CAUSES.get(
        fault["type"], fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    )
    return f"{said}."


def _line_of(text: str, place: Sequence[str | int]) -> int:
    """Where the most of `place` is first set, or 0. tomllib keeps no lines, so it reads ever more of them."""
    lines, found, deepest, complete = text.split("\n"), 0, 0, 0
    for count in range(1, len(lines) + 1):
        try:
            depth = _depth(tomllib.loads("\n".join(lines[:count])), place)
        except tomllib.TOMLDecodeError:  # within a value of several lines
            continue
        if depth > deepest:
            found, deepest = complete + 1, depth
        complete = count
    return found


def _depth(value: Any, place: Sequence[str | int]) -> int:
    if not place or not isinstance(value, dict | list):
        return 0
    members: dict[Any, Any] = (
        dict(enumerate(value))
        if isinstance(value, list)
        else {setting_name(k): v for k, v in value.items()} | value
    )
    return 1 + _depth(members[place[0]], place[1:]) if place[0] in members else 0
