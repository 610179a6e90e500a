"""The improved active shape model, with the eye aspect ratio."""

import numpy as np
from pydantic import Field, PositiveInt

from biomux.sdk import (
    EYE_ASPECT_RATIO,
    Examples,
    Image,
    InvalidRequest,
    Learned,
    Rated,
    State,
    Step,
    Training,
)
from biomux_plugins.recipes.parts.descriptors.sato import Sato
from biomux_plugins.recipes.parts.regions.cascades import box_of
from biomux_plugins.recipes.parts.regions.shapes import search
from biomux_plugins.recipes.parts.regions.shapes.fitting import fit_shapes, landmark_errors
from biomux_plugins.recipes.parts.regions.shapes.labels import fit_to_learn_from, labelled, read_landmarks
from biomux_plugins.recipes.parts.regions.shapes.points import Pose, eye_aspect_ratios, skew_tent

_FEWEST_PICTURES = 20
_CHECKED_SHARE = 0.08
_DESCRIBED = search.Level(72, 4, ())


class ActiveShape(Step):
    """Fits 68 points to a face. It gives the shape's parameters, both eye aspect ratios, and each point's look."""

    name = "active-shape"
    lines: Step = Sato()
    """A filter that learns nothing. The search and the looks use its output beside the picture's slopes."""
    modes: PositiveInt = 40
    most_trimmed: float = Field(0.2, ge=0, lt=0.5)
    """The skew tent map picks the share of each tail that the mean shape leaves out, up to this."""
    pictures: int = Field(2000, ge=_FEWEST_PICTURES)
    """It learns from at most this many of those in `--landmarks`."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        random, shapes = training.random(), read_landmarks(training.landmarks)
        paths = fit_to_learn_from(list(shapes), examples.files)
        folders = random.permutation(sorted({str(path.parent) for path in paths})).tolist()
        paths.sort(key=lambda path: folders.index(str(path.parent)))  # the check is then on other people
        if len(paths) < _FEWEST_PICTURES:
            raise InvalidRequest(
                "TOO_FEW_LANDMARKS",
                f"{training.landmarks} has {len(paths)} pictures to learn from; {_FEWEST_PICTURES} are needed.",
            )
        faces = [labelled(path, shapes[path]) for path in paths[: self.pictures]]
        checked, trimmed = round(_CHECKED_SHARE * len(faces)), self.most_trimmed * skew_tent(random.random())
        arrays = fit_shapes(faces[checked:], self.modes, trimmed, self.lines, random)
        notes = {"pictures": len(faces) - checked, "trimmed": round(trimmed, 3)}
        return Learned(arrays, notes=notes | landmark_errors(faces[:checked], arrays, self.lines))

    def apply(self, value: Image, state: State) -> Rated:
        shape = search.fitted_shape(value.grey, box_of(value), state.arrays, self.lines)
        model, ratios = search.model_in(state.arrays), eye_aspect_ratios(shape)
        pose = Pose.between(model.mean, shape)
        looks = search.appearance(value.grey, pose, pose.to_model(shape), _DESCRIBED, self.lines)
        features = model.parameters(shape), ratios, looks.ravel()
        return Rated(
            np.concatenate(features, dtype=np.float32), measures={EYE_ASPECT_RATIO: float(ratios.mean())}
        )
