"""Compares a probe with candidates exactly, trait by trait, and fuses the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biomux.engine.plugins import guarded
from biomux.engine.system import Sample, System
from biomux.evidence.scoring import curves_for
from biomux.gallery.values import Subject
from biomux.sdk import Array, Curve, Template, TraitScores
from biomux.telemetry.metrics import timed

_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class Weighing:
    subjects: Sequence[Subject]
    traits: Sequence[TraitScores]
    fused: Array
    """NaN for a subject who has nothing to compare."""


def weigh(system: System, samples: Sequence[Sample], subjects: Sequence[Subject]) -> Weighing:
    names = dict.fromkeys(sample.matcher.trait for sample in samples)
    with timed("compare"):
        traits = [
            _trait_scores(system, [s for s in samples if s.matcher.trait == name], subjects) for name in names
        ]
    compared = ~np.isnan([trait.scores for trait in traits]).all(axis=0)
    if not compared.any():
        return Weighing(subjects, traits, np.full(len(subjects), np.nan))
    with timed("fuse"), guarded(system.fuser.name):
        fused = np.asarray(system.fuser.fuse(traits), np.float64)
        if not np.isfinite(fused[compared]).all():
            raise ValueError("a fuser must give a finite score for each candidate")
    return Weighing(subjects, traits, np.where(compared, fused, np.nan))


def sample_curve(system: System, sample: Sample) -> Curve:
    return curves_for(system.curves(sample.matcher), sample.templates[0].condition, "")[0]


def _trait_scores(system: System, samples: Sequence[Sample], subjects: Sequence[Subject]) -> TraitScores:
    """Captures of one trait are never independent evidence.

    A subject gets the best of all comparisons between a sample and one of their templates,
    less log10 of their number, since each was one more chance for a stranger.
    """
    best, quality, tries = np.zeros(len(subjects)), np.zeros(len(subjects)), np.zeros(len(subjects))
    for sample in samples:
        pairs = [
            (owner, entry.template)
            for owner, subject in enumerate(subjects)
            for entry in subject.entries
            if entry.comparable(sample.matcher.space, sample.position)
        ]
        if not pairs:
            continue
        owners, references = np.array([owner for owner, _ in pairs]), [template for _, template in pairs]
        scores = _pooled_scores(system, sample, references)
        qualities = np.minimum(
            [reference.quality for reference in references], max(t.quality for t in sample.templates)
        )
        np.maximum.at(best, owners, scores)
        np.maximum.at(quality, owners, qualities)
        np.add.at(tries, owners, 1)
    scores = np.where(tries > 0, np.maximum(best - np.log10(np.maximum(tries, 1)), 0), np.nan)
    return TraitScores(samples[0].matcher.trait, sample_curve(system, samples[0]), scores, quality)


def _pooled_scores(system: System, sample: Sample, references: Sequence[Template]) -> Array:
    """The sample's templates count as one, weighted by quality."""
    matcher, probes = sample.matcher, sample.templates
    if len(probes) == 1:
        return system.scores(matcher, probes[0], references)
    weights = np.maximum([probe.quality for probe in probes], _LEAST_WEIGHT)
    weights /= weights.sum()
    with guarded(matcher.trait):
        merged = matcher.merge(probes, weights)
    if merged:
        return system.scores(matcher, merged, references)
    scores: Array = weights @ np.array([system.scores(matcher, probe, references) for probe in probes])
    return scores
