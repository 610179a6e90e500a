"""Finds faces and their five landmarks with YuNet."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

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
SECOND_LOOK_SCALE = 0.8


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    landmarks: Array
    """5 x 2: the eyes, the nose and the mouth's corners, each pair from the picture's left to its right."""
    confidence: float


def detect_at(detector: Model, rgb: Array, longest_side: int) -> list[Face]:
    """The faces seen when the picture is scaled to this size, in the picture's own pixels."""
    height, width = rgb.shape[:2]
    size = [max(1, round(side * longest_side / max(width, height))) for side in (width, height)]
    canvas = np.zeros((1, -(-size[1] // 32) * 32, -(-size[0] // 32) * 32, 3), np.uint8)
    canvas[0, : size[1], : size[0]] = resized(rgb, size[0], size[1])
    return _faces(detector(canvas)[0][0], _cell_grid(*canvas.shape[1:3]), np.divide((width, height), size))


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


def _faces(cells: Array, grid: Array, scale: Array) -> list[Face]:
    """Each face is the mean of the cells that saw it, which is steadier than the best cell alone."""
    sure = np.flatnonzero(cells[:, 0] >= MIN_CONFIDENCE**2)
    sure = sure[np.argsort(-cells[sure, 0])]
    cells, origins, steps = cells[sure], grid[sure, :2], grid[sure, 2:] * scale
    sizes = np.exp(cells[:, 3:5]) * steps
    corners = (origins + cells[:, 1:3]) * steps - sizes / 2
    landmarks = (origins[:, None] + cells[:, 5:].reshape(-1, 5, 2)) * steps[:, None]
    ends, areas = corners + sizes, sizes.prod(axis=1)
    faces, left = [], np.ones(len(sure), bool)
    while left.any():
        best = int(left.argmax())
        shared = (np.minimum(ends, ends[best]) - np.maximum(corners, corners[best])).clip(0).prod(axis=1)
        same = left & (shared > SAME_FACE_OVERLAP * (areas + areas[best] - shared))
        same[best] = True
        weights = cells[same, 0] / cells[same, 0].sum()
        box = Box(*(weights @ corners[same]).tolist(), *(weights @ sizes[same]).tolist())
        faces.append(Face(box, np.tensordot(weights, landmarks[same], 1), float(np.sqrt(cells[best, 0]))))
        left &= ~same
    return faces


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
    centred = (TEMPLATE - (56, 62)) * SECOND_LOOK_SCALE + SECOND_LOOK_SIZE / 2
    transform = similarity_transform(landmarks, centred)
    faces = detect_at(detector, warped(rgb, transform, SECOND_LOOK_SIZE), SECOND_LOOK_SIZE)
    face = min(faces, key=lambda face: np.abs(face.landmarks - centred).mean(), default=None)
    if face is None or np.abs(face.landmarks - centred).mean() > SECOND_LOOK_SIZE / 8:
        return None
    back = cv2.invertAffineTransform(transform)
    return replace(face, landmarks=face.landmarks @ back[:, :2].T + back[:, 2])
