"""Fits the linear checks for closed eyes and coverings on the fitting half, from real and drawn cases."""

import csv
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import samples
from benchmarks.conditions.face_alterations import Random
from benchmarks.selfies import coverings
from benchmarks.selfies.copying import resaved
from benchmarks.selfies.faces import Face, blinks, face_in, photographs
from biomux.sdk import Array
from biomux_plugins.face import visibility

FOLDS, INVERSE_RIDGE, JITTERED_COPIES = 5, 0.04, 8
REAL_WEIGHT, DRAWN_WEIGHT = 0.5, 0.3
HINTED_PERCENT = {"eyes_closed": 0.6, "eyes_covered": 0.2, "mouth_covered": 0.9}
"""Of the FairFace faces without a label, each judged by a check that was fitted without it."""


class Cases(NamedTuple):
    plain: Sequence[Face]
    real: Sequence[Face]
    drawn: Sequence[Face]


def refit() -> dict[str, Any]:
    fits = {name: _fit(name, each) for name, each in _cases().items()}
    checks: dict[str, Any] = {name: check for name, (check, _) in fits.items()}
    np.savez_compressed(samples.ROOT / "plugins" / "biomux_plugins" / "face" / "visibility.npz", **checks)
    return {name: figures for name, (_, figures) in fits.items()}


def _cases() -> dict[str, Cases]:
    random = np.random.default_rng(0)
    sets = {name: photographs(name, fitting=True) for name in ("fairface", "lfw", "vidtimit", "mfr2")}
    faces = [face for each in sets.values() for face in each]
    closed_frames, open_frames = blinks(fitting=True)

    def showing(*states: str) -> list[Face]:
        return [face for face in faces if face.state in states]

    def drawn(covering: coverings.Covering, on: Iterable[Face]) -> list[Face]:
        pictures = ((face.name, covering(face.capture.rgb, face.transform, random)) for face in on)
        return [found for name, rgb in pictures if (found := face_in(name, resaved(rgb, random)))]

    bare = showing("")
    open_eyes = [*bare, *open_frames[::4], *_with_lowered_lids(bare, (0.25, 0.55), random)]
    over_the_mouth = (coverings.mask, coverings.scarf, coverings.hand, coverings.hand)
    return {
        "eyes_closed": Cases(
            [face for face in open_eyes if visibility.shows_eyes(face.template.measures)],
            showing("closed eyes") + closed_frames,
            _with_lowered_lids(bare * 2, (1, 1), random),
        ),
        "eyes_covered": Cases(
            showing("", "closed eyes", "mask"), showing("sunglasses"), drawn(coverings.sunglasses, bare[::6])
        ),
        "mouth_covered": Cases(
            showing("", "closed eyes", "sunglasses"),
            showing("mask", "covered"),
            [face for at, each in enumerate(over_the_mouth) for face in drawn(each, bare[at::5])],
        ),
    }


def _with_lowered_lids(faces: Sequence[Face], closures: tuple[float, float], random: Random) -> list[Face]:
    with (samples.DATA / "face" / "landmarks.csv").open() as file:
        landmarks = {name: np.array(row, float).reshape(68, 2) for name, *row in list(csv.reader(file))[1:]}
    pictures = (
        (
            face.name,
            coverings.lowered_lids(face.capture.rgb, landmarks[face.name], random.uniform(*closures), random),
        )
        for face in faces
        if face.name in landmarks
    )
    return [found for name, rgb in pictures if (found := face_in(name, rgb))]


def _fit(name: str, cases: Cases) -> tuple[Array, dict[str, str]]:
    random, repeated = np.random.default_rng(0), list(cases.real) * JITTERED_COPIES
    jittered = [face._replace(aligned=_jittered(face.aligned, random)) for face in repeated]
    parts = [
        (cases.plain, 1),
        (cases.real, REAL_WEIGHT),
        (jittered, REAL_WEIGHT),
        (cases.drawn, DRAWN_WEIGHT),
    ]
    faces = [face for part, _ in parts for face in part]
    weights = np.array([weight for part, weight in parts for _ in part])
    features = np.array([visibility.features(name, face.aligned) for face in faces])
    shows_it = np.arange(len(faces)) >= len(cases.plain)
    folds = np.array([zlib.crc32(face.person.encode()) % FOLDS for face in faces])

    checks, measures = [], np.zeros(len(faces))
    for fold in range(FOLDS):
        known = folds != fold
        model = LogisticRegression(C=INVERSE_RIDGE, max_iter=300)
        model.fit(
            np.concatenate(features[known, :, :-1]), shows_it[known].repeat(2), weights[known].repeat(2)
        )
        checks.append(np.append(model.coef_, model.intercept_))
        measures[~known] = features[~known].mean(axis=1) @ checks[-1]
    fairface = [at for at, face in enumerate(cases.plain) if face.name.startswith("fairface")]
    limit = np.percentile(measures[fairface], 100 - HINTED_PERCENT[name])
    check = np.array(checks, np.float32).mean(axis=0)
    check[-1] -= limit
    found = measures[len(cases.plain) :] > limit
    sets = np.array([face.name.partition("/")[0] for face in cases.real])
    real = {each: found[: len(sets)][sets == each] for each in sorted(set(sets))}
    counts = real | {"drawn": found[-len(cases.drawn) :]}
    return check, {
        f"found by cross-validation, {each}": f"{hits.sum()} of {len(hits)}" for each, hits in counts.items()
    }


def _jittered(aligned: Array, random: Random) -> Array:
    """As the landmarks of another frame would place it."""
    move: Array = cv2.getRotationMatrix2D((56, 52), 0, random.uniform(0.95, 1.05))
    move[:, 2] += random.normal(0, 0.9, 2)
    return cv2.warpAffine(aligned, move, aligned.shape[:2], borderMode=cv2.BORDER_REPLICATE)
