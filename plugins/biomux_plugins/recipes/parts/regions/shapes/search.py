"""Fits the model to a picture: the look of each point's surroundings moves it, and the model reins it in."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from biomux.sdk import Array, Box, State, Step
from biomux_plugins.common.skin import blur
from biomux_plugins.recipes.parts.regions.shapes.points import EYES, POINTS, Pose, ShapeModel

_REACH = 2.1
"""How far a view extends from the face's centre, in the model's frame."""
_TURNS = np.exp(2j * np.pi * np.arange(8) / 8)
_DIRECTIONS = np.array([_TURNS.real, _TURNS.imag], np.float32)
_GRID = (np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).ravel()
_FAINTEST = 8.0  # keeps the grain of flat skin from being stretched into a pattern


class Level(NamedTuple):
    side: int
    spacing: float
    """Of the samples around a point, in the view's pixels."""
    groups: tuple[tuple[Array, Array], ...]
    """The points that are looked at, and those that they move."""


_WHOLE = ((np.arange(0, POINTS, 4), np.arange(POINTS)),)
_ORGANS = (
    *((each[::2], each) for each in np.split(np.arange(POINTS), [17, 27, 36, 48]) if each[0] != EYES[0, 0]),
    *((eye, eye) for eye in EYES),
)
LEVELS = (Level(40, 4, _WHOLE), Level(56, 3.5, _WHOLE), Level(80, 3, _ORGANS), Level(128, 3, _ORGANS[-2:]))


def upright(grey: Array, pose: Pose, side: int) -> Array:
    """The face, level and centred, in a square."""
    step = complex(pose.turn.item()) * 2 * _REACH / side
    corner = complex(pose.to_picture(np.array(-_REACH * (1 + 1j))).item())
    while abs(step) > 1.5:  # sampling alone would alias
        grey, step, corner = cv2.pyrDown(grey), step / 2, corner / 2
    move = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, move, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def appearance(grey: Array, pose: Pose, points: Array, level: Level, lines: Step) -> Array:
    """For each point, given in the model's frame: the slopes in 8 directions and the lines, at 9 places."""
    view = upright(grey, pose, level.side).astype(np.float32)
    slopes = np.dstack([cv2.Sobel(view, -1, 1 - down, down, scale=1 / 4) for down in range(2)])
    maps = np.dstack(
        [
            np.maximum(slopes.reshape(-1, 2) @ _DIRECTIONS, 0).reshape(*view.shape, -1),
            2 * lines.apply(view, State()),
        ]
    )
    places = (points.reshape(-1, 1) / _REACH + 1 + 1j) * level.side / 2 + _GRID * level.spacing
    across, down = places.real.astype(np.float32), places.imag.astype(np.float32)
    samples = cv2.remap(blur(maps, level.spacing / 3), across, down, cv2.INTER_LINEAR).reshape(
        *points.shape, -1
    )
    looks: Array = np.sqrt(samples / (samples.mean(axis=-1, keepdims=True) + _FAINTEST / 8))
    return looks


def watched(level: Level) -> Array:
    return np.concatenate([seen for seen, _ in level.groups])


def evidence(looks: Array, level: Level) -> list[Array]:
    """Each group's part of the `watched` points' looks, flat and with a constant."""
    ends = np.cumsum([len(seen) for seen, _ in level.groups])[:-1]
    parts = (part.reshape(*looks.shape[:-2], -1) for part in np.split(looks, ends, axis=-2))
    return [np.concatenate([part, np.ones_like(part[..., :1])], axis=-1) for part in parts]


def moved(points: Array, looks: Array, at: int, arrays: Mapping[str, Array]) -> Array:
    points, level = points.copy(), LEVELS[at]
    for group, clues in enumerate(evidence(looks, level)):
        points[..., level.groups[group][1]] += (clues @ arrays[f"moves_{at}_{group}"]).view(np.complex64)
    return model_in(arrays).constrained(points)


def model_in(arrays: Mapping[str, Array]) -> ShapeModel:
    return ShapeModel(*(arrays[name] for name in ShapeModel._fields))


def box_pose(box: Box) -> Pose:
    return Pose(np.array(box.width), np.array(complex(box.x, box.y)))


def fitted_shape(grey: Array, box: Box, arrays: Mapping[str, Array], lines: Step) -> Array:
    shape = box_pose(box).to_picture(arrays["start"])
    for at in (0, *range(len(LEVELS)), len(LEVELS) - 1):  # the first and last levels gain by a second pass
        pose = Pose.between(arrays["mean"], shape)
        points = pose.to_model(shape)
        looks = appearance(grey, pose, points[watched(LEVELS[at])], LEVELS[at], lines)
        shape = pose.to_picture(moved(points, looks, at, arrays))
    return shape
