"""Finds faces and their five landmarks with YuNet."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from biomux.sdk import Array, Box, Model
from biomux_plugins.face.alignment import TEMPLATE, similarity_transform, warped
from biomux_plugins.face.networks import STRIDES

MIN_CONFIDENCE = 0.6
SAME_FACE_OVERLAP = 0.3
SIZES = (160, 480, 1440)
FINEST_SCALE = 0.375  # YuNet sees a face of 12 pixels, and one under 32 is of no use
CLEARLY_SEEN_PIXELS = 48  # faces a quarter of this size are still found
CLOSE_UP_SIZE = 64  # for a face that fills the picture
SECOND_LOOK_SIZE = 128
_CENTRED = (TEMPLATE - (56, 62)) * 0.8 + SECOND_LOOK_SIZE / 2


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    landmarks: Array
    """5 x 2: the eyes, the nose and the mouth's corners, each pair from the picture's left to its right."""
    confidence: float


def detect_at(detector: Model, rgb: Array, longest_side: int) -> list[Face]:
    """The faces seen when the picture is scaled to this size, in the picture's own pixels."""
    height, width = rgb.shape[:2]
    scaled = scaled_to(rgb, longest_side)
    size = scaled.shape[1::-1]
    canvas = np.zeros((1, -(-size[1] // 32) * 32, -(-size[0] // 32) * 32, 3), np.uint8)
    canvas[0, : size[1], : size[0]] = scaled
    rows = _merged_cells(
        detector(canvas)[0][0], _cell_grid(*canvas.shape[1:3]), width / size[0], height / size[1]
    )
    return [Face(Box(*row[1:5].tolist()), row[5:].reshape(5, 2), float(row[0])) for row in rows]


def scaled_to(rgb: Array, longest_side: int) -> Array:
    height, width = (max(1, round(side * longest_side / max(rgb.shape[:2]))) for side in rgb.shape[:2])
    return resized(rgb, width, height)


def resized(pixels: Array, width: int, height: int) -> Array:
    """Halves first: area averaging is fast only at whole ratios, and bilinear alone would alias."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return cv2.resize(pixels, (width, height))


@lru_cache(maxsize=16)
def _cell_grid(height: int, width: int) -> Array:
    """Column, row and stride of each of the network's cells."""
    levels = []
    for stride in STRIDES:
        rows, columns = np.mgrid[: height // stride, : width // stride]
        levels.append(np.column_stack([columns.ravel(), rows.ravel(), np.full(rows.size, stride)]))
    return np.concatenate(levels)


@njit(cache=True, nogil=True)
def _merged_cells(cells: Array, grid: Array, across: float, down: float) -> Array:
    """A row a face: confidence, box, landmarks. The mean of the cells that saw a face is steadier than the best."""
    sure = np.flatnonzero(cells[:, 0] >= MIN_CONFIDENCE**2)
    bests, sums, count = np.zeros((len(sure), 15)), np.zeros((len(sure), 15)), 0
    for at in sure[np.argsort(-cells[sure, 0])]:
        seen = bests[count]
        seen[0] = cells[at, 0]
        for axis, step in enumerate((grid[at, 2] * across, grid[at, 2] * down)):
            seen[3 + axis] = np.exp(cells[at, 3 + axis]) * step
            seen[1 + axis] = (grid[at, axis] + cells[at, 1 + axis]) * step - seen[3 + axis] / 2
            for column in range(5 + axis, 15, 2):
                seen[column] = (grid[at, axis] + cells[at, column]) * step
        face = 0
        while face < count and not _same_face(bests[face], seen):
            face += 1
        count = max(count, face + 1)
        sums[face, 0] += seen[0]
        for column in range(1, 15):
            sums[face, column] += seen[0] * seen[column]
    for face in range(count):
        bests[face, 0] = np.sqrt(bests[face, 0])
        for column in range(1, 15):
            bests[face, column] = sums[face, column] / sums[face, 0]
    return bests[:count]


@njit(cache=True, nogil=True)
def _same_face(one: Array, other: Array) -> bool:
    shared = 1.0
    for axis in (1, 2):
        shared *= max(
            0, min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) - max(one[axis], other[axis])
        )
    return bool(shared > SAME_FACE_OVERLAP * (one[3] * one[4] + other[3] * other[4] - shared))


def find_faces(detector: Model, rgb: Array) -> list[Face]:
    """Looks at a small copy first, and closer only while the faces are too small to be sure of the rest."""
    native = max(rgb.shape[:2])
    finest = max(round(native * FINEST_SCALE), min(native, SIZES[1]), SIZES[0])
    faces: list[Face] = []
    for size in sorted({min(size, finest) for size in SIZES}):
        faces = detect_at(detector, rgb, size) or faces
        if any(face.box.height * size / native >= CLEARLY_SEEN_PIXELS for face in faces):
            break
    return faces or detect_at(detector, rgb, CLOSE_UP_SIZE)


def look_again(detector: Model, rgb: Array, landmarks: Array) -> Face | None:
    """Detects on an upright crop of fixed scale, so that landmarks don't depend on size or tilt.

    The box is in the crop's pixels.
    """
    transform = similarity_transform(landmarks, _CENTRED)
    faces = detect_at(detector, warped(rgb, transform, SECOND_LOOK_SIZE), SECOND_LOOK_SIZE)
    offsets = {face: cv2.norm(face.landmarks, _CENTRED, cv2.NORM_L1) / _CENTRED.size for face in faces}
    if min(offsets.values(), default=np.inf) > SECOND_LOOK_SIZE / 8:
        return None
    face = min(offsets, key=offsets.__getitem__)
    back = cv2.invertAffineTransform(transform)
    return replace(face, landmarks=face.landmarks @ back[:, :2].T + back[:, 2])


def compile_detection() -> None:
    """So that the first caller doesn't wait for it."""
    _merged_cells(np.zeros((1, 15), np.float32), _cell_grid(32, 32), 1.0, 1.0)
