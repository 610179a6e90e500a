"""Compares a probe with candidates exactly, position by position, and fuses the scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.evidence.positions import best_of, joint_genuine, joint_scores
from biomux.evidence.scoring import curves_for
from biomux.sdk import Array, Curve, Template, TraitScores
from biomux.storage.values import Entry, Subject
from biomux.telemetry.stages import timed

T = TypeVar("T")

FUSED = "fused"
"""Stands beside the traits' names, for the score of all together."""
_LEAST_WEIGHT = 0.05
SAME_SOURCE_SCORE = 6.0
"""Two captures of one probe that score this are one finger or eye, whatever they are labelled."""

Pairing = Callable[[TemplateSet, Entry], bool]


@dataclass(frozen=True)
class PositionScores(TraitScores):
    """The evidence of one finger, eye or palm. That of all captures without a position has none either."""

    position: str
    probe: Sequence[TemplateSet]


@dataclass(frozen=True)
class ComparisonScores:
    subjects: Sequence[Subject]
    positions: Sequence[PositionScores]
    traits: Sequence[TraitScores]
    weighed: Sequence[TraitScores]
    """As the fuser got them: a trait once for each number of positions, of which a subject has one."""
    fused: Array
    """NaN for a subject who has nothing to compare."""


def compare_with(
    pipeline: Pipeline, template_sets: Sequence[TemplateSet], subjects: Sequence[Subject]
) -> ComparisonScores:
    with timed("compare"):
        positions = [
            row
            for own in _by_trait(template_sets, lambda each: each.matcher.trait)
            for row in _by_position(pipeline, own, subjects)
        ]
    return fuse(pipeline, subjects, positions)


def fuse(
    pipeline: Pipeline, subjects: Sequence[Subject], positions: Sequence[PositionScores]
) -> ComparisonScores:
    by_trait = _by_trait(positions, lambda row: row.trait)
    traits = list(map(_joined, by_trait))
    weighed = [part for trait, rows in zip(traits, by_trait, strict=True) for part in _by_count(trait, rows)]
    compared = ~np.isnan([trait.scores for trait in traits]).all(axis=0)
    if not compared.any():
        return ComparisonScores(subjects, positions, traits, weighed, np.full(len(subjects), np.nan))
    with timed("fuse"), guarded(pipeline.fuser.name):
        fused = np.asarray(pipeline.fuser.fuse(weighed), np.float64)
        if not np.isfinite(fused[compared]).all():
            raise ValueError("a fuser must give a finite score for each candidate")
    return ComparisonScores(subjects, positions, traits, weighed, np.where(compared, fused, np.nan))


def curve_of(pipeline: Pipeline, template_set: TemplateSet) -> Curve:
    return curves_for(
        pipeline.required_curves(template_set.matcher), template_set.templates[0].condition, ""
    )[0]


def trait_scores(
    pipeline: Pipeline,
    template_sets: Sequence[TemplateSet],
    subjects: Sequence[Subject],
    counts: Pairing = lambda *_: True,
) -> PositionScores:
    """Takes the captures as repeats of one another, which are never independent evidence.

    A subject gets the best of all comparisons between a set of templates and one of their templates,
    less log10 of their number, since each was one more chance for a stranger.
    """
    best, quality, tries = np.zeros(len(subjects)), np.zeros(len(subjects)), np.zeros(len(subjects))
    for template_set in template_sets:
        pairs = [
            (owner, entry.template)
            for owner, subject in enumerate(subjects)
            for entry in subject.entries
            if entry.comparable(template_set.matcher.space, template_set.position)
            and counts(template_set, entry)
        ]
        if not pairs:
            continue
        owners, references = np.array([owner for owner, _ in pairs]), [template for _, template in pairs]
        scores = _pooled_scores(pipeline, template_set, references)
        qualities = np.minimum(
            [reference.quality for reference in references], max(t.quality for t in template_set.templates)
        )
        np.maximum.at(best, owners, scores)
        np.maximum.at(quality, owners, qualities)
        np.add.at(tries, owners, 1)
    scores = np.where(tries > 0, np.maximum(best - np.log10(np.maximum(tries, 1)), 0), np.nan)
    first = template_sets[0]
    return PositionScores(
        first.matcher.trait, curve_of(pipeline, first), scores, quality, first.position, template_sets
    )


def _by_trait(parts: Sequence[T], trait_of: Callable[[T], str]) -> list[list[T]]:
    return [
        [each for each in parts if trait_of(each) == trait] for trait in dict.fromkeys(map(trait_of, parts))
    ]


def _by_position(
    pipeline: Pipeline, own: Sequence[TemplateSet], subjects: Sequence[Subject]
) -> list[PositionScores]:
    """A pair adds to the others only if both its sides have a position. Otherwise it may be one of them again."""
    if len({each.position for each in own}) == 1:
        return [trait_scores(pipeline, own, subjects)]
    placed = [
        trait_scores(pipeline, source, subjects, lambda _, entry: bool(entry.position))
        for source in _sources(pipeline, [each for each in own if each.position])
    ]
    loose = trait_scores(
        pipeline, own, subjects, lambda probe, entry: not (probe.position and entry.position)
    )
    return [*placed, replace(loose, position="")]


def _sources(pipeline: Pipeline, placed: Sequence[TemplateSet]) -> list[list[TemplateSet]]:
    """Grouped by finger or eye, so that one which is sent under several positions counts once."""
    sources: list[list[TemplateSet]] = []
    for each in placed:
        for source in sources:
            alike = [other.templates[0] for other in source if other.matcher.space == each.matcher.space]
            if any(other.position == each.position for other in source) or (
                alike and pipeline.scores(each.matcher, each.templates[0], alike).max() >= SAME_SOURCE_SCORE
            ):
                source.append(each)
                break
        else:
            sources.append([each])
    return sources


def _joined(rows: Sequence[PositionScores]) -> TraitScores:
    if len(rows) == 1:
        return rows[0]
    *placed, loose = rows
    scores = best_of(np.array([joint_scores(np.array([row.scores for row in placed])), loose.scores]))
    return TraitScores(loose.trait, loose.curve, scores, np.max([row.qualities for row in rows], axis=0))


def _by_count(trait: TraitScores, rows: Sequence[PositionScores]) -> list[TraitScores]:
    if len(rows) == 1 or not len(trait.scores):
        return [trait]
    counts = np.maximum(np.sum([~np.isnan(row.scores) for row in rows[:-1]], axis=0), 1)
    return [
        replace(
            trait,
            curve=replace(trait.curve, genuine=joint_genuine(trait.curve.genuine, count)),
            scores=np.where(counts == count, trait.scores, np.nan),
        )
        for count in np.unique(counts).tolist()
    ]


def _pooled_scores(pipeline: Pipeline, template_set: TemplateSet, references: Sequence[Template]) -> Array:
    """The set's templates count as one, weighted by quality."""
    matcher, probes = template_set.matcher, template_set.templates
    if len(probes) == 1:
        return pipeline.scores(matcher, probes[0], references)
    weights = np.maximum([probe.quality for probe in probes], _LEAST_WEIGHT)
    weights /= weights.sum()
    with guarded(matcher.trait):
        merged = matcher.merge(probes, weights)
    if merged:
        return pipeline.scores(matcher, merged, references)
    scores: Array = weights @ np.array([pipeline.scores(matcher, probe, references) for probe in probes])
    return scores
