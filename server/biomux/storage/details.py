"""What is kept about a subject besides templates: their attributes and their own expiry."""

import time
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from biomux.errors import InvalidRequest, require
from biomux.names import folded

MAX_ATTRIBUTES, MAX_NAME, MAX_VALUE = 32, 64, 512


class Details(NamedTuple):
    attributes: Mapping[str, str] = MappingProxyType({})
    """Names that differ only in letter case are one name."""
    expire_time: float | None = None
    """It stands in for the gallery's `expire_days`."""

    def has(self, wanted: Mapping[str, str]) -> bool:
        return terms(wanted) <= terms(self.attributes)

    def only(self, names: Collection[str]) -> dict[str, str]:
        allowed = set(map(folded, names))
        return {name: value for name, value in self.attributes.items() if folded(name) in allowed}

    def merged_with(self, duplicate: "Details") -> "Details":
        """These attributes win, and so does the longer life."""
        attributes = DetailsChange(self.attributes).applied(duplicate).attributes
        return Details(
            attributes,
            self.expire_time and duplicate.expire_time and max(self.expire_time, duplicate.expire_time),
        )


@dataclass(frozen=True)
class DetailsChange:
    attributes: Mapping[str, str] = field(default_factory=dict)
    """An empty value removes one."""
    drop_other_attributes: bool = False
    expire_time: float | None = None
    drop_expiry: bool = False

    def __post_init__(self) -> None:
        check_attributes(self.attributes)
        require(
            self.expire_time is None or self.expire_time > time.time(), "expire_time must be in the future"
        )

    def applied(self, details: Details) -> Details:
        changed = set(map(folded, self.attributes))
        kept = {} if self.drop_other_attributes else details.attributes
        attributes = {name: value for name, value in kept.items() if folded(name) not in changed}
        attributes |= {name: value for name, value in self.attributes.items() if value}
        _check_count(attributes)
        return Details(attributes, self.expire_time or (None if self.drop_expiry else details.expire_time))


def terms(attributes: Mapping[str, str]) -> set[tuple[str, str]]:
    """As filters compare them."""
    return {(folded(name), folded(value).strip()) for name, value in attributes.items()}


def check_filter(wanted: Mapping[str, str]) -> None:
    check_attributes(wanted)
    if empty := [name for name, value in wanted.items() if not value.strip()]:
        raise _bad(f"The filter gives no value for {empty[0]!r}.")


def check_attributes(attributes: Mapping[str, str]) -> None:
    _check_count(attributes)
    seen: dict[str, str] = {}
    for name, value in attributes.items():
        if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
            raise _bad(
                f"An attribute's name is 1 to {MAX_NAME} characters of text, with no space at either end, "
                f"not {name[:80]!r}."
            )
        if len(value) > MAX_VALUE:
            raise _bad(f"The attribute {name!r} has {len(value)} characters. The limit is {MAX_VALUE}.")
        if any(unicodedata.category(letter) == "Cc" and letter not in "\t\r\n" for letter in value):
            raise _bad(f"The attribute {name!r} has a control character.")
        if (twin := seen.setdefault(folded(name), name)) != name:
            raise _bad(f"The attributes {min(twin, name)!r} and {max(twin, name)!r} are one. Give it once.")


def _check_count(attributes: Mapping[str, str]) -> None:
    if len(attributes) > MAX_ATTRIBUTES:
        raise _bad(f"A subject has at most {MAX_ATTRIBUTES} attributes.")


def _bad(message: str) -> InvalidRequest:
    return InvalidRequest("BAD_ATTRIBUTE", message)
