"""What the engine is asked, checked as it is built. The names and meanings are those of the protos."""

import math
from dataclasses import dataclass

from biomux.errors import require
from biomux.names import DEFAULT_GALLERY
from biomux.sdk import Audio, Image, Slot

MAX_CANDIDATES = 100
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

    def __post_init__(self) -> None:
        require(self.dpi is None or 50 <= self.dpi <= 10_000, "dpi must be 50 to 10,000")
        require(math.isfinite(self.offset_seconds or 0), "offset_seconds must be a number")
        require(
            len(self.position) <= 64 and self.position.isprintable(),
            "position must be up to 64 characters of text",
        )

    @property
    def slot(self) -> Slot:
        return Slot(self.trait, "-".join(self.position.casefold().replace("_", " ").split()))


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

    def __post_init__(self) -> None:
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


@dataclass(frozen=True)
class Enrollee:
    subject: str
    gallery: str = DEFAULT_GALLERY
    request_id: str = ""
    replace: bool = False
    unless_known: bool = False
