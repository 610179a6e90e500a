"""What the engine is asked, checked as it is built. The names and meanings are those of the protos."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from biomux.errors import require
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.names import DEFAULT_GALLERY
from biomux.sdk import Audio, Image
from biomux.storage.details import DetailsChange, check_filter

RECORD = "record"
"""In place of a trait: a standard record, with all its views."""
DPI_RANGE = (50, 10_000)
MAX_CANDIDATES = 100
MAX_GALLERIES = 16
MAX_WINDOW_SECONDS = 60


@dataclass(frozen=True)
class Capture:
    trait: str
    content: bytes | Image | Audio
    """A whole file, a frame, or a chunk that continues the audio before it."""
    position: str = ""
    dpi: float | None = None
    offset_seconds: float | None = None
    channel: int | None = None
    missing: tuple[str, ...] = ()
    """Of a slap in a record: the fingers that are declared absent."""

    def __post_init__(self) -> None:
        require(self.dpi is None or DPI_RANGE[0] <= self.dpi <= DPI_RANGE[1], "dpi must be 50 to 10,000")
        require(math.isfinite(self.offset_seconds or 0), "offset_seconds must be a number")
        require(
            len(self.position) <= 64 and self.position.isprintable(),
            "position must be up to 64 characters of text",
        )


@dataclass(frozen=True)
class Query:
    """A verification if it names a subject, otherwise a search."""

    rate: float
    gallery: str = DEFAULT_GALLERY
    subject: str | None = None
    max_candidates: int = 5
    each_face: bool = False
    explain: bool = False
    want_feedback_token: bool = False
    more_galleries: tuple[str, ...] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    for_sensor: bool = False
    """Only the gallery's `sensor_attributes` may be shown or filtered by."""

    @property
    def galleries(self) -> list[str]:
        return list(dict.fromkeys((self.gallery, *self.more_galleries)))

    def __post_init__(self) -> None:
        check_filter(self.where)
        require(len(self.galleries) <= MAX_GALLERIES, f"a search covers at most {MAX_GALLERIES} galleries")
        require(
            not (self.want_feedback_token and self.galleries[1:]),
            "a feedback token is for a search of one gallery",
        )
        require(0 < self.rate < 1, f"the rate is {self.rate:g}; it must be above 0 and below 1, such as 1e-4")
        require(
            0 <= self.max_candidates <= MAX_CANDIDATES, f"max_candidates must be at most {MAX_CANDIDATES}"
        )


@dataclass(frozen=True)
class Streaming:
    continuous: bool = False
    decide_at_end: bool = False
    window_seconds: float = 5.0
    require_blink: bool = False
    every_frame: bool = False

    def __post_init__(self) -> None:
        require(
            0 < self.window_seconds <= MAX_WINDOW_SECONDS,
            f"window_seconds must be above 0 and at most {MAX_WINDOW_SECONDS}",
        )


class Expectation(Enum):
    NEW = auto()
    EXISTING = auto()


@dataclass(frozen=True)
class Enrollee:
    subject: str
    gallery: str = DEFAULT_GALLERY
    request_id: str = ""
    replace: bool = False
    unless_known: bool = False
    expect: Expectation | None = None
    skip_unusable: bool = False
    false_positive_rate: float = FALSE_POSITIVE_RATE
    details: DetailsChange | None = None

    def __post_init__(self) -> None:
        Query(self.false_positive_rate)
