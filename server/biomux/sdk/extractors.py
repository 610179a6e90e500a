"""The contract of a trait: extract a template, and compare templates."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from biomux.sdk.captures import Array, Audio, Image
from biomux.sdk.curves import Curve
from biomux.sdk.models import Models
from biomux.sdk.positions import Positions
from biomux.sdk.templates import Findings, Template

CaptureT = TypeVar("CaptureT", Image, Audio)


class Matcher:
    """Compares the templates of one space. Every method may be called from many threads at once."""

    trait: str
    space: str
    """Extractor, version and model digest, such as "iris/gabor/1". Change it when templates change."""
    curves: Mapping[str, Curve]
    """By `Template.condition`. Two different conditions use the curve "a+b" (sorted), else the lower score.

    Empty for a network that was never measured. It then decides nothing until a gallery is calibrated.
    """
    shortlist: int = 32
    """How many subjects, the nearest by key, a search passes on to `compare`."""
    replayable: bool = False
    """True if a recording is so easy to get that the trait must not match a subject unaided."""

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        """One finite similarity a reference, higher for more alike. By default, the keys' cosine."""
        # einsum sums each row alone, so a result never depends on which other references came along.
        similarities: Array = np.einsum("ij,j->i", np.array([each.key for each in references]), probe.key)
        return similarities

    def merge(self, templates: Sequence[Template], weights: Array) -> Template | None:
        """One template for several of one person, if strangers score against it as the curves say.

        With None, each is compared and their scores are averaged.
        """
        return None


class Extractor(Matcher, ABC, Generic[CaptureT]):
    """Turns captures of one trait into templates."""

    medium: ClassVar[type[Image] | type[Audio]] = Image
    positions: ClassVar[Positions | None] = None
    """The fingers, eyes or hands that a capture may name. With None, any text names one."""
    max_pixels: ClassVar[int] = 16_000_000
    """A larger picture is reduced to this while it is decoded."""
    window_seconds: ClassVar[float] = 4.0
    """Long audio is cut into pieces of about this length."""
    pool_size: ClassVar[int] = 5
    """How many of one person's frames or windows, the best, a call keeps."""
    may_rest: ClassVar[bool] = True
    """True if two real captures can be nearly one picture, as of a hand on a sensor. Fewer copies are then told."""
    record_formats: ClassVar[tuple[str, ...]] = ()
    """The standard formats that `write_record` knows."""

    def __init__(self, models: Models) -> None:
        self.models = models

    @abstractmethod
    def extract(self, capture: CaptureT) -> Template:
        """The template of one capture from `split`. Raises `Unusable` rather than return a hollow one."""

    def split(self, capture: CaptureT) -> Sequence[CaptureT]:
        """The capture once for each person in it, the most prominent first, each with its `region`.

        For a window of audio, each speaker's part of it.
        """
        return [capture]

    def separate(self, capture: Image, position: str, missing: Collection[str]) -> Mapping[str, Image] | None:
        """By position, the parts of a picture that shows several, such as a slap. None if it shows one.

        `missing` has the positions that its record declares absent.
        """
        return None

    def assess(self, capture: Image, template: Template) -> Findings | None:
        """Further hints and measures for a picture that gave this template. Only Assess pays for them."""
        return None

    def posed(self, capture: Image) -> Array | None:
        """The trait in a capture from `split`, in a standard pose: grey, about 100 pixels wide, padded with 0.

        Compare looks there for a copy of the reference. With None, it looks at the whole picture.
        """
        return None

    def read_record(self, data: bytes) -> Template | None:
        """The template in a standard record, or None if the file is not one and should be decoded."""
        return None

    def write_record(self, template: Template, record_format: str) -> bytes:
        """The template in one of `record_formats`."""
        raise NotImplementedError

    def write_placed_record(self, template: Template, record_format: str, position: str) -> bytes:
        """For a format that also holds the position."""
        return self.write_record(template, record_format)

    def synthesize(self, person: int, take: int) -> CaptureT | None:
        """A made-up capture, the same for the same arguments, for the demo and for warming up."""
        return None


class LivenessCheck(ABC):
    """Tells a live presentation of one trait from a copy."""

    trait: str

    def __init__(self, models: Models) -> None:
        self.models = models

    @abstractmethod
    def check(self, capture: Image | Audio) -> float:
        """Log odds that a capture from `split` is live. The mean over a track must be above 0.

        Raises `Unusable` for a capture that it can't judge. That is never a pass: nothing matches
        until a capture of the same person has been judged.
        """
