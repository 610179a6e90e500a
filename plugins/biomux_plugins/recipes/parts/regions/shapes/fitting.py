"""Trains the active shape model."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from biomux.sdk import Array, Box, InvalidRequest, Step
from biomux_plugins.recipes.parts.regions.cascades import face_regions
from biomux_plugins.recipes.parts.regions.shapes import search
from biomux_plugins.recipes.parts.regions.shapes.labels import Labelled, with_lids_lowered
from biomux_plugins.recipes.parts.regions.shapes.points import Pose, ShapeModel, flat, landmark_error

_BOXES = 20
"""The detector's boxes on this many pictures say where a search starts."""
_STARTS = 4
_LOWERED_SHARE = 0.4
_STRAY_SCALE, _STRAY_SHIFT = 0.07, 0.12
"""How far the first level's starts are from the truth. Each level's are half as far as the last's."""
_RIDGE = 0.03


def fit_shapes(
    faces: Sequence[Labelled], modes: int, trimmed: float, lines: Step, random: np.random.Generator
) -> dict[str, Array]:
    boxed = [search.box_pose(box).to_model(face.shape) for face, box in _boxed(faces[:_BOXES])]
    lowered = faces[: int(_LOWERED_SHARE * len(faces))]
    faces = [*faces, *(with_lids_lowered(face, random.uniform(0.5, 1)) for face in lowered)]
    truth = np.array([face.shape for face in faces])
    model = ShapeModel.of(truth, modes, trimmed)
    arrays = model._asdict() | {
        "start": Pose.between(model.mean, np.mean(boxed, axis=0)).to_picture(model.mean)
    }
    shapes = np.repeat(Pose.between(model.mean, truth).to_picture(model.mean)[:, None], _STARTS, axis=1)
    for at, level in enumerate(search.LEVELS):
        shapes = _strayed(shapes, model, 0.5**at, random)
        poses = Pose.between(model.mean, shapes[:, :1])  # a picture's starts share one view
        points, seen = poses.to_model(shapes), search.watched(level)
        looks = np.array(
            [
                search.appearance(face.grey, Pose(turn, shift), starts[:, seen], level, lines)
                for face, turn, shift, starts in zip(faces, poses.turn, poses.shift, points, strict=True)
            ]
        )
        wanted = poses.to_model(truth[:, None]) - points
        for group, clues in enumerate(search.evidence(looks, level)):
            arrays[f"moves_{at}_{group}"] = _regression(clues, flat(wanted[..., level.groups[group][1]]))
        shapes = poses.to_picture(search.moved(points, looks, at, arrays))
    return arrays


def landmark_errors(faces: Sequence[Labelled], arrays: dict[str, Array], lines: Step) -> dict[str, float]:
    """The mean over the faces that the detector finds, before the search and after it."""
    errors = [
        (
            landmark_error(search.box_pose(box).to_picture(arrays["start"]), face.shape),
            landmark_error(search.fitted_shape(face.grey, box, arrays, lines), face.shape),
        )
        for face, box in _boxed(faces)
    ]
    before, after = np.mean(errors, axis=0).round(4).tolist()
    return {"checked_on": len(errors), "error_of_mean_shape": before, "landmark_error": after}


def _boxed(faces: Sequence[Labelled]) -> list[tuple[Labelled, Box]]:
    found = [
        (face, region.box)
        for face in faces
        for region in face_regions(face.grey)[:1]
        if abs(search.box_pose(region.box).to_model(face.shape).mean() - (0.5 + 0.5j)) < 0.4
    ]
    if not found:
        raise InvalidRequest("BAD_LANDMARKS", "The landmarks do not lie on the faces in their pictures.")
    return found


def _strayed(shapes: Array, model: ShapeModel, size: float, random: np.random.Generator) -> Array:
    turn, shift = size * random.normal(size=(2, *shapes.shape[:-1], 2)).view(complex)
    bends = size * random.normal(size=(*shapes.shape[:-1], len(model.modes))) * model.deviations @ model.modes
    pose = Pose.between(model.mean, shapes)
    bent = pose.to_model(shapes) + bends.view(complex) * (size < 1)
    return pose.to_picture(bent * np.exp(_STRAY_SCALE * turn) + _STRAY_SHIFT * shift)


def _regression(clues: Array, moves: Array) -> Array:
    clues, moves = (each.reshape(-1, each.shape[-1]).astype(np.float32) for each in (clues, moves))
    products = clues.T @ clues + _RIDGE * len(clues) * np.eye(clues.shape[1])
    weights: Array = solve(products, clues.T @ moves, assume_a="pos")
    return np.ascontiguousarray(weights, np.float32)
