"""The shipped face calibration: the cohort, the distortion check and the curve, from the fitting half."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtri

from benchmarks import samples
from benchmarks.conditions.condition import Alteration, half, unaltered
from benchmarks.conditions.face import fairface_groups
from benchmarks.conditions.face_alterations import altered
from benchmarks.curves.face_nuisances import MILDER, NUISANCES
from biomux.engine.requests import Capture
from biomux.evaluation.datasets import Item
from biomux.evaluation.scoring import acquire, in_parallel
from biomux.evidence.fitting import fit_curve, fit_genuine_scores
from biomux.sdk import Array, Curve, Template, curves_to_json
from biomux.sdk.stages import watching_stages
from biomux_plugins.face.appearance import appearance
from biomux_plugins.face.cohort import Cohort
from biomux_plugins.face.distortion import DistortionCheck, departures, packed
from biomux_plugins.face.extractor import similarities

NAME = "face-edgeface-xs-2"
FEWEST_IN_A_CENTRE, IN_AN_ALTERED_CLUSTER, IN_A_DRAW = 10, 20, 22
DRAWS = {"fairface": 510, "lfw": 300}
"""Each is one random form of a nuisance, on random people. LFW's serve the distortion check alone."""
FOLDS = 4
HARDEST_GROUP_SPREAD = 1.04
"""Strangers in the hardest groups spread this much wider than those in all groups together."""
TAIL_DEVIATIONS = 3.1
RIDGE, OVERALL_MEASURES, OVERALL_EMPHASIS = 300, 29, 4
LEAST_EXCESS, EXCESS_PERCENTILES, SLACK = 0.02, (65, 90), (0, 0.02)
"""A family's usual forms are paid for in full, and its worst to within a factor of two in the rate."""
ORDINARY_PERCENTILE, FULL_PERCENTILE = 99, 30
"""A check starts to count at this percentile of clean faces, and counts in full from this one of altered faces."""


class Face(NamedTuple):
    item: Item
    template: Template
    appearance: Array


class Draw(NamedTuple):
    """The same people with one nuisance, and without."""

    family: int
    altered: list[Face]
    clean: list[Face]


def refit(write: bool) -> dict[str, Any]:
    """`python -m benchmarks conditions face` checks the result on the other people."""
    groups = {name: _faces(items) for name, items in fairface_groups(fitting=True).items()}
    fairface, lfw = (
        [face for faces in groups.values() for face in faces],
        _faces(half("face", "lfw", fitting=True)),
    )
    variants = [fairface, *(_with_random_forms(fairface, family) for family in range(len(NUISANCES)))]
    draws = _draws(_better_half(fairface), DRAWS["fairface"], 0)
    cohort = _cohort(variants, draws)
    lfw_draws = _draws(list({face.item.subject: face for face in lfw}.values()), DRAWS["lfw"], 2)
    check = _distortion_check(fairface + lfw, draws, lfw_draws, cohort)
    within_groups = []
    for fold in range(FOLDS):  # a face is never scored with a cohort that it is part of
        parts = [faces[fold::FOLDS] for faces in groups.values()]
        others = _cohort(variants, draws, without={face.item.subject for part in parts for face in part})
        within_groups += [_pairs(_rechecked(part, check), others) for part in parts]
    curve = _curve(np.concatenate(within_groups), lfw, check, cohort)
    if write:
        folder = samples.ROOT / "plugins" / "biomux_plugins" / "face"
        cohort.write(folder / "cohort.npz")
        check.write(folder / "distortion.npz")
        (folder / "curves.json").write_text(curves_to_json({"": curve}))
    return {
        "similarity_at_score_4": float(curve.similarity(np.array(4.0))),
        "plain_cosine_margin_of_the_worst_group": _margins(list(groups.values()), lfw),
    }


def _faces(items: Sequence[Item], alter: Alteration = unaltered, salt: int = 0) -> list[Face]:
    """The usable ones."""

    def read(item: Item) -> Face | None:
        (path,) = item.files.values()
        content = alter(path.read_bytes(), np.random.default_rng([zlib.crc32(item.label.encode()), salt]))
        with watching_stages() as stages:
            take = acquire(samples.pipeline(), [Capture("face", content)]).take
        return Face(item, take[0].templates[0], appearance(stages["aligned"])) if take else None

    return [face for face in in_parallel("extracting", read, items) if face]


def _with_random_forms(faces: Sequence[Face], family: int) -> list[Face]:
    items = [face.item for face in faces]
    return _faces(items, lambda file, random: altered(*NUISANCES[family](random))(file, random), family)


def _better_half(faces: Sequence[Face]) -> list[Face]:
    """Poor pictures would mostly be refused once they are altered too."""
    return sorted(faces, key=lambda face: -face.template.quality)[: len(faces) // 2]


def _draws(faces: Sequence[Face], count: int, seed: int) -> list[Draw]:
    draws, random = [], np.random.default_rng(seed)
    for number in range(count):
        family = number % len(NUISANCES)
        chosen = {
            faces[at].item.label: faces[at] for at in random.choice(len(faces), IN_A_DRAW, replace=False)
        }
        usable = _faces([face.item for face in chosen.values()], altered(*NUISANCES[family](random)))
        if len(usable) >= FEWEST_IN_A_CENTRE:
            draws.append(Draw(family, usable, [chosen[face.item.label] for face in usable]))
    return draws


def _cohort(
    variants: Sequence[Sequence[Face]], draws: Sequence[Draw], without: Collection[str] = ()
) -> Cohort:
    def kept(faces: Sequence[Face]) -> Array:
        return _keys([face for face in faces if face.item.subject not in without])

    sizes = [FEWEST_IN_A_CENTRE, *[IN_AN_ALTERED_CLUSTER] * len(NUISANCES)]
    clusters = [_centres(kept(faces), size) for faces, size in zip(variants, sizes, strict=True)]
    return Cohort(np.concatenate(clusters), np.array([kept(draw.altered).mean(axis=0) for draw in draws]))


def _centres(keys: Array, size: int) -> Array:
    """k-means in which every cluster has at least `size` people."""
    count = len(keys) // size
    centres, seats = (
        keys[np.random.default_rng(0).choice(len(keys), count, replace=False)],
        np.arange(len(keys)) % count,
    )
    for _ in range(6):
        cosines = keys @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
        clusters = seats[linear_sum_assignment(-cosines[:, seats])[1]]
        centres = np.array([keys[clusters == at].mean(axis=0) for at in range(count)])
    return centres


def _distortion_check(
    clean: Sequence[Face], draws: Sequence[Draw], lfw_draws: Sequence[Draw], cohort: Cohort
) -> DistortionCheck:
    """For each family of nuisances: a ridge regression that detects it, and what it adds to strangers' similarity."""

    def tail(faces: Sequence[Face]) -> float:
        templates = [replace(face.template, features=b"") for face in faces]
        return _gaussian_tail(_pairs(templates, cohort), TAIL_DEVIATIONS)

    def appearances(*families: int) -> list[Array]:
        return [
            face.appearance
            for draw in (*draws, *lfw_draws)
            if draw.family in families
            for face in draw.altered
        ]

    ordinary = np.array([face.appearance for face in clean])
    usual, spread = ordinary.mean(axis=0), ordinary.std(axis=0)
    # The few measures of the whole face are restrained less than the many of its cells.
    penalties = np.tile(np.where(np.arange(len(usual))[::-1] < OVERALL_MEASURES, OVERALL_EMPHASIS**-2, 1), 2)
    weights, offsets, excesses = [], [], []
    for family in range(len(NUISANCES)):
        negatives = np.array([*ordinary, *appearances(*MILDER.get(family, []))])
        inputs = departures(np.array([*negatives, *appearances(family)]), usual, spread)
        centred = inputs - inputs.mean(axis=0)
        row = np.linalg.solve(
            centred.T @ centred + np.diag(RIDGE * penalties), centred[len(negatives) :].sum(axis=0)
        )
        of_clean, of_altered = np.split(inputs @ row, [len(negatives)])
        start = np.percentile(of_clean, ORDINARY_PERCENTILE)
        span = max(np.percentile(of_altered, FULL_PERCENTILE) - start, 0.1)
        weights.append(row / span)
        offsets.append(-start / span)
        # On LFW, since the cohort has already taken more off the people that it was made from.
        added = [tail(draw.altered) - tail(draw.clean) for draw in lfw_draws if draw.family == family]
        excesses.append(max(*(np.percentile(added, EXCESS_PERCENTILES) - SLACK), LEAST_EXCESS))
    return DistortionCheck(usual, spread, np.array(weights), np.array(offsets), np.array(excesses))


def _curve(within_groups: Array, lfw: Sequence[Face], check: DistortionCheck, cohort: Cohort) -> Curve:
    """LFW has the pairs to show the shape of the tail. It is stretched to the spread within FairFace's groups."""
    templates, pairs = _rechecked(lfw, check), np.tril_indices(len(lfw), -1)
    subjects, qualities = (
        np.array([face.item.subject for face in lfw]),
        np.array([each.quality for each in templates]),
    )
    values, same = _pairs(templates, cohort), (subjects[:, None] == subjects)[pairs]
    plain = fit_curve(NAME, values[~same], np.zeros(0), np.zeros(0))
    # The last knots' confidence bounds would steepen the tail, so it runs on as the pairs themselves do.
    per_decade = np.ptp(np.quantile(values[~same], [1 - 1e-3, 1 - 1e-5])) / 2
    plain = replace(plain, similarities=(*plain.similarities[:-1], plain.similarities[-2] + per_decade))
    deviations = (plain.similarities - values[~same].mean()) / values[~same].std()
    stretched = within_groups.mean() + HARDEST_GROUP_SPREAD * within_groups.std() * deviations
    curve = replace(
        plain,
        similarities=tuple(np.maximum(stretched, plain.similarities).round(5).tolist()),
        measured_to=round(float(np.log10(len(within_groups) / 10)), 3),
    )
    poorer = np.minimum(qualities[:, None], qualities)[pairs]
    return replace(curve, genuine=fit_genuine_scores(curve.score(values[same]), poorer[same]))


def _margins(groups: Sequence[Sequence[Face]], lfw: Sequence[Face]) -> dict[str, float]:
    """By score: how much higher a plain cosine the worst group needs than LFW does."""

    def strangers(faces: Sequence[Face]) -> Array:
        keys = _keys(list({face.item.subject: face for face in faces}.values()))
        cosines: Array = (keys @ keys.T)[np.triu_indices(len(keys), 1)]
        return cosines

    usual, by_group = strangers(lfw), list(map(strangers, groups))
    return {
        f"score_{score}": max(_gaussian_tail(each, deviations) for each in by_group)
        - _gaussian_tail(usual, deviations)
        for score in range(1, 6)
        if (deviations := -ndtri(10.0**-score))
    }


def _rechecked(faces: Sequence[Face], check: DistortionCheck) -> list[Template]:
    return [replace(face.template, features=packed(check(face.appearance))) for face in faces]


def _pairs(templates: Sequence[Template], cohort: Cohort) -> Array:
    return np.concatenate(
        [similarities(templates[at], templates[:at], cohort) for at in range(1, len(templates))]
    )


def _gaussian_tail(values: Array, deviations: float) -> float:
    """Steadier than a quantile of a few hundred pairs."""
    return float(values.mean() + deviations * values.std())


def _keys(faces: Sequence[Face]) -> Array:
    return np.array([face.template.key for face in faces])
