"""Finds the faces in a picture that may be on its side or upside down.

The detector sees such faces too, with landmarks in the wrong places, and their embeddings all match one another.
"""

import cv2
import numpy as np

from biomux.sdk import Array, Box, Model
from biomux_plugins.face.alignment import warped
from biomux_plugins.face.detection import SIZES, Face, detect_at, find_faces, scaled_to

SURELY_UPRIGHT = 0.925
"""The detector's confidence in a turned face stays below 0.915."""
LEAST_TURNED_CONFIDENCE = 0.8
UPRIGHT_BONUS = 0.005
VIEW_SIZE = 96
VIEW_CONTEXT = 1.7


def find_turned_faces(detector: Model, rgb: Array) -> list[Face]:
    """In the picture's own pixels, whichever way up it is. The landmarks' order tells the turn."""
    faces = find_faces(detector, rgb)
    if any(face.confidence >= SURELY_UPRIGHT for face in faces):
        return faces
    view = (
        _around(rgb, max(faces, key=lambda face: face.box.height).box) if faces else scaled_to(rgb, SIZES[0])
    )
    confidences = [_confidence(detector, view, quarters) if faces or quarters else 0 for quarters in range(4)]
    quarters = int(np.argmax(np.add(confidences, [UPRIGHT_BONUS, 0, 0, 0])))
    if not quarters or confidences[quarters] < LEAST_TURNED_CONFIDENCE:
        return faces
    turned = _turned(rgb, quarters)
    return [_turned_back(face, turned.shape[:2], quarters) for face in find_faces(detector, turned)]


def _around(rgb: Array, box: Box) -> Array:
    scale = VIEW_SIZE / (VIEW_CONTEXT * max(box.width, box.height))
    centre = np.array([box.x + box.width / 2, box.y + box.height / 2])
    return warped(rgb, np.column_stack([scale * np.eye(2), VIEW_SIZE / 2 - scale * centre]), VIEW_SIZE)


def _confidence(detector: Model, view: Array, quarters: int) -> float:
    faces = detect_at(detector, _turned(view, quarters), max(view.shape[:2]))
    return max((face.confidence for face in faces), default=0)


def _turned(rgb: Array, quarters: int) -> Array:
    """Anticlockwise."""
    codes = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
    return cv2.rotate(rgb, codes[quarters - 1]) if quarters else rgb


def _turned_back(face: Face, shape: tuple[int, ...], quarters: int) -> Face:
    (x, y, width, height), landmarks, (rows, columns) = face.box, face.landmarks, shape
    for _ in range(quarters):
        landmarks = np.column_stack([rows - 1 - landmarks[:, 1], landmarks[:, 0]])
        x, y, width, height, rows, columns = rows - y - height, x, height, width, columns, rows
    return Face(Box(x, y, width, height), landmarks, face.confidence)
