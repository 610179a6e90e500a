"""Pools maps over a grid of blocks."""

import cv2
import numpy as np

from biomux.sdk import Array

Grid = tuple[int, int]
"""Blocks down and across."""


def block_means(maps: Array, grid: Grid) -> Array:
    """Maps x rows x columns become maps x blocks down x blocks across."""
    return np.array(
        [cv2.resize(each, grid[::-1], interpolation=cv2.INTER_AREA) for each in maps.astype(np.float32)]
    )


def block_histograms(codes: Array, bins: int, grid: Grid) -> Array:
    """Blocks x bins: the square root of each code's share, so that distances are Hellinger's."""
    down, across = (np.arange(side) * count // side for side, count in zip(codes.shape, grid, strict=True))
    places = (down[:, None] * grid[1] + across) * bins + codes
    counts = np.bincount(places.ravel(), minlength=grid[0] * grid[1] * bins).reshape(-1, bins)
    roots: Array = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)
    return roots
