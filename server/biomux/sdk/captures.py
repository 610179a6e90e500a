"""Decoded captures, as an extractor receives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Box(NamedTuple):
    """A rectangle in the pixels of the upright picture."""

    x: float
    y: float
    width: float
    height: float

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        shared = max(across, 0) * max(down, 0)
        return shared / (self.width * self.height + other.width * other.height - shared)


@dataclass(frozen=True, eq=False)
class Region:
    """One of the people in a picture. The most prominent is the one who is being recognised."""

    box: Box
    prominence: float
    landmarks: Array


@dataclass(frozen=True, eq=False)
class Image:
    """An upright 8-bit picture: H x W grey or H x W x 3 RGB. The pixels may be read-only."""

    pixels: Array
    dpi: float | None = None
    """What the caller stated."""
    file_dpi: float | None = None
    """What the file's header says. Editors write 72 or 96 there whatever the truth is."""
    region: Region | None = None
    """Set by `Extractor.split`."""
    reduction: float = 1.0
    """How many times wider the picture was sent, if it was over `Extractor.max_pixels`. Both dpi allow for it."""

    @property
    def box_as_sent(self) -> Box | None:
        return Box(*(self.reduction * value for value in self.region.box)) if self.region else None

    @cached_property
    def grey(self) -> Array:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def rgb(self) -> Array:
        return self.pixels if self.pixels.ndim == 3 else cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2RGB)


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono samples between -1 and 1, at the rate at which they were sent."""

    samples: NDArray[np.float32]
    rate: int
    channels: NDArray[np.float32] | None = None
    """Channels x samples, where `samples` is a mix of several. An extractor gets audio without them."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate
