"""What a gallery holds, free of SQL."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from biomux.errors import InvalidRequest, NotConfigured
from biomux.sdk import Curve, Positions, Template
from biomux.storage.details import Details, check_attributes
from biomux_client.v1.stored_pb2 import StoredTemplate, StoredTemplates

DEFAULT_FUSER = "likelihood-ratio"
DAY_SECONDS = 86400
TEMPLATE_UNREADABLE = "TEMPLATE_UNREADABLE"

PositionLists = Mapping[str, Positions | None]
"""By trait."""


@dataclass(frozen=True)
class Policy:
    """A gallery's rules, as galleries.proto describes them."""

    skip_liveness: bool = False
    required_traits: tuple[str, ...] = ()
    allow_voice_alone: bool = False
    fuser: str = DEFAULT_FUSER
    bundle: str = ""
    expire_days: float = 0.0
    skip_lockout: bool = False
    slow_after_failures: int = 5
    first_wait_seconds: float = 30.0
    lock_after_failures: int = 10
    review_rate: float = 0.0
    sensor_attributes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("required_traits", "sensor_attributes"):  # JSON and protos give lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        check_attributes(dict.fromkeys(self.sensor_attributes, ""))
        for name, most in (
            ("expire_days", 100 * 366),
            ("first_wait_seconds", DAY_SECONDS),
            ("review_rate", 0.5),
        ):
            if not 0 <= getattr(self, name) <= most:
                raise InvalidRequest("BAD_ARGUMENT", f"Invalid request: {name} must be 0 to {most}.")


@dataclass(frozen=True)
class Gallery:
    name: str
    uid: str = ""
    """Tells this gallery from an earlier or later one of the same name."""
    policy: Policy = Policy()
    curves: Mapping[str, Mapping[str, Curve]] = field(default_factory=dict)
    """By space: the curves that stand in for the plugin's own."""
    revision: int = 0
    subject_count: int = 0
    create_time: float = 0.0
    mark: str = ""
    """Tells this state of its subjects from any other, even one of the same revision after a restore."""
    unreadable: bool = False
    """Its stored policy or curves are damaged, so it must not decide anything."""


class Entry(NamedTuple):
    """A template with what is needed to know what it may be compared with."""

    trait: str
    position: str
    space: str
    template: Template
    create_time: float = 0.0
    former_position: str = ""
    """What it was enrolled as, if that is not on its extractor's list."""

    @property
    def id(self) -> str:
        """A digest, so that templates which were stored without an id have one too."""
        content = self.position.encode() + self.template.key.astype("<f4").tobytes() + self.template.features
        return hashlib.sha256(content).hexdigest()[:16]

    def comparable(self, space: str, position: str) -> bool:
        return self.space == space and (self.position == position or not self.position or not position)


class Subject(NamedTuple):
    name: str
    entries: tuple[Entry, ...]
    number: int = 0
    """Unique in the database, and never used again."""
    create_time: float = 0.0
    enroll_time: float = 0.0
    """Of the latest enrollment."""
    unreadable: str = ""
    """Why the stored templates can't be read, if they can't. There are then no entries."""
    details: Details = Details()

    def readable(self) -> "Subject":
        if self.unreadable:
            raise NotConfigured(
                TEMPLATE_UNREADABLE,
                f"The templates of {self.name!r} can't be read: {self.unreadable}. Run `biomux check`.",
            )
        return self


def to_stored(entries: Iterable[Entry], attributes: Mapping[str, str] | None = None) -> StoredTemplates:
    return StoredTemplates(
        attributes=attributes,
        templates=[
            StoredTemplate(
                trait=trait,
                position=position,
                space=space,
                key=template.key.astype("<f4").tobytes(),
                features=template.features,
                quality=template.quality,
                condition=template.condition,
                create_time=create_time,
                former_position=former_position,
            )
            for trait, position, space, template, create_time, former_position in entries
        ],
    )


def from_stored(stored: StoredTemplates, positions: PositionLists | None = None) -> tuple[Entry, ...]:
    entries = []
    for each in stored.templates:
        position = listed_position(positions or {}, each.trait, each.position)
        template = Template(np.frombuffer(each.key, "<f4"), each.quality, each.features, each.condition)
        former = each.position if position is None else each.former_position
        entries.append(Entry(each.trait, position or "", each.space, template, each.create_time, former))
    return tuple(entries)


def listed_position(positions: PositionLists, trait: str, stored: str) -> str | None:
    """Format 1 took any text. One that is not on the list is None, and counts as no position."""
    if not (stored and (listed := positions.get(trait))):
        return stored
    return None if (name := listed.read(stored)) in listed.groups else name
