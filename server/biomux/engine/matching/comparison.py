"""Compares a probe with candidates exactly, trait by trait, and fuses the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.evidence.scoring import curves_for
from biomux.sdk import Array, Curve, Template, TraitScores
from biomux.storage.values import Subject
from biomux.telemetry.stages import timed

FUSED = "fused"
"""Stands beside the traits' names, for the score of all together."""
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class ComparisonScores:
    subjects: Sequence[Subject]
    traits: Sequence[TraitScores]
    fused: Array
    """NaN for a subject who has nothing to compare."""


def compare_with(
    pipeline: Pipeline, template_sets: Sequence[TemplateSet], subjects: Sequence[Subject]
) -> ComparisonScores:
    names = dict.fromkeys(template_set.matcher.trait for template_set in template_sets)
    with timed("compare"):
        traits = [
            trait_scores(pipeline, [s for s in template_sets if s.matcher.trait == name], subjects)
            for name in names
        ]
    return fuse(pipeline, subjects, traits)


def fuse(pipeline: Pipeline, subjects: Sequence[Subject], traits: Sequence[TraitScores]) -> ComparisonScores:
    compared = ~np.isnan([trait.scores for trait in traits]).all(axis=0)
    if not compared.any():
        return ComparisonScores(subjects, traits, np.full(len(subjects), np.nan))
    with timed("fuse"), guarded(pipeline.fuser.name):
        fused = np.asarray(pipeline.fuser.fuse(traits), np.float64)
        if not np.isfinite(fused[compared]).all():
            raise ValueError("a fuser must give a finite score for each candidate")
    return ComparisonScores(subjects, traits, np.where(compared, fused, np.nan))


def curve_of(pipeline: Pipeline, template_set: TemplateSet) -> Curve:
    return curves_for(
        pipeline.required_curves(template_set.matcher), template_set.templates[0].condition, ""
    )[0]


def trait_scores(
    pipeline: Pipeline, template_sets: Sequence[TemplateSet], subjects: Sequence[Subject]
) -> TraitScores:
    """Captures of one trait are never independent evidence.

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
    return TraitScores(template_sets[0].matcher.trait, curve_of(pipeline, template_sets[0]), scores, quality)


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
