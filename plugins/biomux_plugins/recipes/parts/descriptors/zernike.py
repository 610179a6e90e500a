"""Zernike moments of the blocks of a region."""

from functools import cache

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import eval_jacobi

from biomux.sdk import Array, State, Step


class Zernike(Step):
    """The magnitudes of each block's moments up to `order`. A block's turn does not change them."""

    name = "zernike"
    order: int = Field(12, ge=0, le=40)
    blocks: tuple[PositiveInt, PositiveInt] = (4, 4)

    def apply(self, value: Array, state: State) -> Array:
        down, across = self.blocks
        height, width = value.shape[0] // down, value.shape[1] // across
        tiles = value[: down * height, : across * width].reshape(down, height, across, width).swapaxes(1, 2)
        moments = tiles.reshape(down * across, -1).astype(np.float32) @ basis(height, width, self.order)
        magnitudes: Array = np.abs(moments).ravel()
        return magnitudes


def degrees_up_to(order: int) -> list[tuple[int, int]]:
    """(order, repetition) of each moment."""
    return [(n, m) for n in range(order + 1) for m in range(n % 2, n + 1, 2)]


@cache
def basis(height: int, width: int, order: int) -> Array:
    """Pixels x moments, on the disc that fits inside the block."""
    y, x = ((2 * np.arange(side) + 1) / side - 1 for side in (height, width))
    places = (x + 1j * y[:, None]).ravel()
    radii, inside = np.abs(places), np.abs(places) <= 1
    columns = [
        (n + 1)
        * radii**m
        * eval_jacobi((n - m) // 2, 0, m, 2 * radii**2 - 1)
        * np.exp(-1j * m * np.angle(places))
        for n, m in degrees_up_to(order)
    ]
    scaled: Array = np.array(columns) * inside / inside.sum()
    return scaled.T.astype(np.complex64)
