"""The bytes of a line template."""

from dataclasses import dataclass

import numpy as np

from biomux.sdk import Array
from biomux_plugins.common.line_codes import AUTOCORRELATIONS

_CODE_START = 2 * AUTOCORRELATIONS


@dataclass(frozen=True)
class SensorView:
    """How the region lay on the sensor, and how it looked there."""

    dirt: float
    placement: Array
    """In the trait's own terms. Empty for a capture that came cropped."""
    shading: Array


@dataclass(frozen=True)
class LineFeatures:
    autocorrelation: bytes
    blocks: bytes
    trailer: bytes
    """Empty in templates of the first layout."""

    @classmethod
    def of(cls, autocorrelation: Array, blocks: bytes, view: SensorView) -> "LineFeatures":
        trailer = np.concatenate([[view.dirt, len(view.placement)], view.placement, view.shading])
        return cls(autocorrelation.astype("<f2").tobytes(), blocks, trailer.astype("<f2").tobytes())

    @classmethod
    def read(cls, features: bytes, cells: int) -> "LineFeatures":
        end = _CODE_START + cells // 4
        return cls(features[:_CODE_START], features[_CODE_START:end], features[end:])

    def to_bytes(self) -> bytes:
        return self.autocorrelation + self.blocks + self.trailer

    def view(self) -> SensorView | None:
        if not self.trailer:
            return None
        values = np.frombuffer(self.trailer, "<f2").astype(np.float32)
        end = 2 + int(values[1])
        return SensorView(float(values[0]), values[2:end], values[end:])
