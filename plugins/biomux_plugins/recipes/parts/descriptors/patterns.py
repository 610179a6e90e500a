"""Histograms of local binary patterns: of grey levels (LBP, CLBP), and of Gabor phases (LGXP)."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from biomux.sdk import Array, State, Step
from biomux_plugins.recipes.parts.descriptors.blocks import block_histograms
from biomux_plugins.recipes.parts.descriptors.log_gabor import FilterBank

_NEIGHBOURS = 8
_CODES = np.arange(2**_NEIGHBOURS, dtype=np.uint8)
_IS_UNIFORM = np.bitwise_count(_CODES ^ (_CODES << 1 | _CODES >> 7)) <= 2
_UNIFORM_BINS = int(_IS_UNIFORM.sum()) + 1
_BIN_OF_CODE = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM), 0)


class BinaryPatterns(Step):
    """For each block: the histogram of uniform patterns of the neighbours that are brighter than the centre."""

    name = "lbp"
    radius: PositiveFloat = 2.0
    blocks: tuple[PositiveInt, PositiveInt] = (4, 4)

    def apply(self, value: Array, state: State) -> Array:
        signs = completed_patterns(value, self.radius)[0]
        return block_histograms(_BIN_OF_CODE[signs], _UNIFORM_BINS, self.blocks).ravel()


class CompletedPatterns(Step):
    """For each block: uniform patterns of the differences' signs, and of their sizes with the centre's level."""

    name = "clbp"
    radius: PositiveFloat = 3.0
    blocks: tuple[PositiveInt, PositiveInt] = (3, 6)

    def apply(self, value: Array, state: State) -> Array:
        signs, sizes, centres = completed_patterns(value, self.radius)
        return np.hstack(
            [
                block_histograms(_BIN_OF_CODE[signs], _UNIFORM_BINS, self.blocks),
                block_histograms(2 * _BIN_OF_CODE[sizes] + centres, 2 * _UNIFORM_BINS, self.blocks),
            ]
        ).ravel()


def completed_patterns(region: Array, radius: float) -> tuple[Array, Array, Array]:
    """CLBP_S, CLBP_M and CLBP_C of every pixel."""
    grey = region.astype(np.float32)
    differences = _around(grey, radius, _NEIGHBOURS, cv2.INTER_LINEAR) - grey
    sizes = np.abs(differences)
    return _packed(differences >= 0), _packed(sizes >= sizes.mean()), grey >= grey.mean()


class XorPatterns(FilterBank):
    """For each filter and block: patterns of the neighbours whose quantised phase differs from the centre's."""

    name = "lgxp"
    scales: int = Field(1, ge=1, le=12)
    shortest: float = Field(14.0, ge=2)
    phases: int = Field(2, ge=2, le=16)
    neighbours: int = Field(4, ge=2, le=8)
    radius: PositiveFloat = 4.0
    blocks: tuple[PositiveInt, PositiveInt] = (4, 4)

    def apply(self, value: Array, state: State) -> Array:
        turns = np.angle(self.responses(value)) / (2 * np.pi) + 0.25  # two ranges are then a line's two signs
        histograms = [
            block_histograms(
                _packed(_around(ranges, self.radius, self.neighbours, cv2.INTER_NEAREST) != ranges),
                2**self.neighbours,
                self.blocks,
            )
            for ranges in (np.floor(turns * self.phases).astype(np.int8) % self.phases).astype(np.uint8)
        ]
        return np.ravel(histograms)


def _around(picture: Array, radius: float, count: int, interpolation: int) -> Array:
    """Every pixel's neighbours on a circle, anticlockwise from the right."""
    offsets = radius * np.exp(-2j * np.pi * np.arange(count) / count)
    moves = (np.array([[1, 0, -offset.real], [0, 1, -offset.imag]]) for offset in offsets)
    size = picture.shape[::-1]
    return np.array(
        [cv2.warpAffine(picture, m, size, flags=interpolation, borderMode=cv2.BORDER_REFLECT) for m in moves]
    )


def _packed(bits: Array) -> Array:
    codes: Array = np.bitwise_or.reduce(bits.view(np.uint8) << _CODES[: len(bits), None, None])
    return codes
