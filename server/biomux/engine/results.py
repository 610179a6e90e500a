"""What the engine answers. The names and meanings are those of the protos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from biomux.sdk import Box, Hint


class Outcome(Enum):
    MATCH = auto()
    NO_MATCH = auto()
    UNUSABLE = auto()
    SPOOF = auto()


class EnrollOutcome(Enum):
    ENROLLED = auto()
    UNUSABLE = auto()
    ALREADY_KNOWN = auto()


class Liveness(Enum):
    NOT_CHECKED = auto()
    LIVE = auto()
    SPOOF = auto()


@dataclass(frozen=True)
class TraitLiveness:
    trait: str
    liveness: Liveness


@dataclass(frozen=True)
class CaptureReport:
    trait: str
    position: str
    usable: bool
    quality: float = 0.0
    hints: Sequence[Hint] = ()
    box: Box | None = None
    measures: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Assessment:
    capture: CaptureReport
    liveness: Liveness = Liveness.NOT_CHECKED


@dataclass(frozen=True)
class Attribution:
    trait: str
    total: float
    features: Sequence[float]


@dataclass(frozen=True)
class PositionEvidence:
    position: str
    score: float
    quality: float


@dataclass(frozen=True)
class TraitEvidence:
    trait: str
    score: float
    quality: float
    share: float | None = None
    attributions: Sequence[Attribution] = ()
    positions: Sequence[PositionEvidence] = ()


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float
    traits: Sequence[TraitEvidence]
    missing_traits: Sequence[str] = ()
    gallery: str = ""


@dataclass(frozen=True)
class Calibration:
    name: str
    extrapolated: bool
    provisional: bool


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason_code: str = ""
    reason: str = ""
    subject: str = ""
    score: float | None = None
    threshold: float | None = None
    liveness: Liveness = Liveness.NOT_CHECKED
    candidates: Sequence[Candidate] = ()
    captures: Sequence[CaptureReport] = ()
    calibration: Calibration | None = None
    box: Box | None = None
    feedback_token: bytes = b""
    trait_liveness: Sequence[TraitLiveness] = ()
    ambiguous: bool = False
    left_out: Sequence[CaptureReport] = ()
    departed: bool = False
    last_seen_offset_seconds: float | None = None
    track: str = ""
    gallery: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pace:
    frame_pause_seconds: float
    still_pause_seconds: float | None


@dataclass(frozen=True)
class Interim:
    captures: Sequence[CaptureReport]
    score: float | None = None
    threshold: float | None = None
    traits: Sequence[TraitEvidence] = ()
    track: str = ""
    pace: Pace | None = None


@dataclass(frozen=True)
class EnrollResult:
    outcome: EnrollOutcome
    reason_code: str = ""
    reason: str = ""
    subject: str = ""
    captures: Sequence[CaptureReport] = ()
    created: bool = False
    left_out: Sequence[CaptureReport] = ()
    candidates: Sequence[Candidate] = ()
    in_review: bool = False
