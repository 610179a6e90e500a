"""Pictures with their landmarks."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, InvalidRequest
from biomux_plugins.recipes.parts.regions.shapes.points import EYES, POINTS

_LID_HEIGHT = 0.45
"""How far the skin that closes an eye reaches above it, in eye widths."""


class Labelled(NamedTuple):
    grey: Array
    shape: Array


def read_landmarks(file: Path | None) -> dict[Path, Array]:
    """After a header, each row is a picture's path from the file's folder, then x0, y0, ... y67."""
    if not file:
        raise InvalidRequest("LANDMARKS_MISSING", "The active shape model needs --landmarks FILE.")
    shapes = {}
    for line, row in enumerate(csv.reader(file.read_text(errors="replace").splitlines()[1:]), start=2):
        try:
            shape = np.array(row[1:], float).reshape(2 * POINTS).view(complex)
            if not (np.isfinite(shape).all() and shape.std()):
                raise ValueError("no shape")
            shapes[(file.parent / row[0]).resolve()] = shape
        except ValueError as error:
            raise InvalidRequest(
                "BAD_LANDMARKS", f"Line {line} of {file} is not a path and {POINTS} pairs of x and y."
            ) from error
    return shapes


def fit_to_learn_from(pictures: Sequence[Path], training_files: Sequence[Path]) -> list[Path]:
    """All but the training folder's other pictures, which are kept back."""
    own = {file.resolve() for file in training_files}
    roots = {file.parent.parent for file in own}
    return [path for path in pictures if path in own or path.parent.parent not in roots]


def labelled(path: Path, shape: Array) -> Labelled:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
    if grey is None:
        raise InvalidRequest("BAD_LANDMARKS", f"The landmarks name {path}, which is no picture.")
    return Labelled(grey, shape)


def with_lids_lowered(face: Labelled, share: float) -> Labelled:
    """Draws the upper lids down over the eyes. Photographs of blinks are too rare to learn from."""
    grey, shape = face.grey.copy(), face.shape.copy()
    rows = np.arange(len(grey))
    for eye in EYES:
        upper, lower = shape[eye[:4]], shape[eye[[0, 5, 4, 3]]]
        height = _LID_HEIGHT * abs(upper[3] - upper[0]) + 1
        for x in range(max(int(upper[0].real), 0), min(int(upper[3].real) + 1, grey.shape[1])):
            top, bottom = (np.interp(x, lid.real, lid.imag) for lid in (upper, lower))
            edge = top + share * max(bottom - top, 0)
            skin = rows[(rows > top - height) & (rows <= edge)]
            grey[skin, x] = np.interp(
                np.interp(skin, [top - height, edge], [top - height, top]), rows, face.grey[:, x]
            )
        shape[eye[1:3]] += share * (lower[1:3] - upper[1:3])
    return Labelled(grey, shape)
