"""Tells closed eyes and a covered face, by linear checks on the aligned face's edges and shades."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, Findings, Hint

EYES_CLOSED = Hint("EYES_CLOSED", "Open your eyes, and look at the camera.")
FACE_COVERED = Hint(
    "FACE_COVERED", "Take off any mask, scarf or sunglasses, and keep your hands off your face."
)
LEAST_TO_SEE_EYES = {"eye_distance": 18, "brightness": 45, "sharpness": 0.5, "frontality": 0.6}
"""With less, open eyes look closed too often. Such a face has another hint already."""

_DIRECTIONS = 8
_EYE, _AROUND_THE_EYE = np.s_[40:64, 22:54], np.s_[28:76, 10:66]
_PLACES_OF_AN_IRIS = [
    np.s_[top : top + height, left : left + width]
    for top, height in ((15, 6), (20, 8), (27, 6))
    for left, width in ((17, 8), (23, 10), (31, 8))
]
_EYE_AND_CHEEK = np.s_[32:72, 16:56]
_NOSE_AND_MOUTH = np.s_[56:112, 20:92]
_BETWEEN_THE_EYES = np.s_[36:58, 46:66]


class Check(NamedTuple):
    hint: Hint
    describe: Callable[[Array], Array]


def findings(aligned: Array, quality_measures: Mapping[str, float], checks: Mapping[str, Array]) -> Findings:
    """Each check is its weights and then its offset. A measure above 0 gives the hint."""
    measures = {name: float(features(name, aligned).mean(axis=0) @ checks[name]) for name in CHECKS}
    if measures["eyes_covered"] > 0 or not shows_eyes(quality_measures):
        del measures["eyes_closed"]
    hints = [CHECKS[name].hint for name, measure in measures.items() if measure > 0]
    return Findings(tuple(dict.fromkeys(hints)), measures)


def shows_eyes(quality_measures: Mapping[str, float]) -> bool:
    return all(quality_measures[name] >= least for name, least in LEAST_TO_SEE_EYES.items())


def features(name: str, aligned: Array) -> Array:
    """A row for the face and one for its mirror image, so that one check serves both sides. Each ends in 1."""
    return np.array(
        [np.append(CHECKS[name].describe(side), 1) for side in (aligned, aligned[:, ::-1])], np.float32
    )


def _eye(aligned: Array) -> Array:
    return np.concatenate([_described(aligned[_EYE], 4), _spots_and_lines(aligned[_AROUND_THE_EYE])])


def _spots_and_lines(rgb: Array) -> Array:
    """Even a narrow eye has a dark spot, where a closed one has only a line. Red is where skin is lightest."""
    red = np.log(rgb[..., 0].astype(np.float32) + 16)
    red /= red[12:36, 12:44].std() + 0.02
    strongest = []
    for scale in (1, 1.6, 2.4):
        smooth = cv2.GaussianBlur(red, (0, 0), scale)
        xx, yy, xy = (cv2.Sobel(smooth, -1, x, 2 - x, scale=scale**2 / 4) for x in (2, 0, 1))
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        curvatures = np.array([mean - spread, mean + spread, xx]).transpose(1, 2, 0)
        both_signs = np.dstack([curvatures, -curvatures]).clip(0)
        strongest += [both_signs[place].max(axis=(0, 1)) for place in _PLACES_OF_AN_IRIS]
    strengths: Array = 2 * np.sqrt(np.concatenate(strongest))
    return strengths


def _against_skin(aligned: Array, part: tuple[slice, slice]) -> Array:
    """Shades count only as they differ from the face's own, so that no skin looks like a covering."""
    logarithms = np.log(aligned.astype(np.float32) + 16)
    red, green, blue = cv2.split(
        _in_cells(logarithms[part], 8) - np.median(logarithms[_BETWEEN_THE_EYES], axis=(0, 1))
    )
    shades = np.array([(red + green + blue) / 3, 3 * (red - green), 3 * (green - blue)]).clip(-1, 1)
    return np.concatenate([_described(aligned[part], 8), shades.ravel() / 2, np.abs(shades).ravel() / 2])


def _described(rgb: Array, cell: int) -> Array:
    """In each cell, the edges by direction and the light, whatever the part's brightness and contrast."""
    light = np.sqrt(rgb.astype(np.float32) @ np.array([0.5, 0.4, 0.1], np.float32))
    light = cv2.GaussianBlur(light, (0, 0), cell / 8)
    strength, angle = cv2.cartToPolar(
        cv2.Sobel(light, -1, 1, 0, ksize=1), cv2.Sobel(light, -1, 0, 1, ksize=1)
    )
    turns = np.arange(_DIRECTIONS, dtype=np.float32) * np.float32(2 * np.pi / _DIRECTIONS)
    edges = strength[..., None] * np.maximum(np.cos(angle[..., None] - turns), 0) ** 6
    edges = _in_cells(cv2.GaussianBlur(edges, (0, 0), cell / 4), cell)
    around = cv2.GaussianBlur(edges.sum(axis=2), (0, 0), 1) + 0.3 * strength.mean() + 1e-3
    shades = _in_cells((light - light.mean()) / (light.std() + 1e-3), cell)
    return np.concatenate([np.sqrt(edges / around[..., None]).ravel(), shades.ravel() / 4])


def _in_cells(values: Array, cell: int) -> Array:
    rows, columns = values.shape[:2]
    means: Array = values.reshape(rows // cell, cell, columns // cell, cell, *values.shape[2:]).mean(
        axis=(1, 3)
    )
    return means


CHECKS = {
    "eyes_closed": Check(EYES_CLOSED, _eye),
    "eyes_covered": Check(FACE_COVERED, lambda aligned: _against_skin(aligned, _EYE_AND_CHEEK)),
    "mouth_covered": Check(FACE_COVERED, lambda aligned: _against_skin(aligned, _NOSE_AND_MOUTH)),
}
