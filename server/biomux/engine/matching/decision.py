"""From compared candidates to a decision, under a gallery's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from biomux.engine.matching.comparison import ComparisonScores
from biomux.engine.matching.contradiction import contradicting
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, named
from biomux.engine.requests import Query
from biomux.engine.results import (
    Attribution,
    Calibration,
    Candidate,
    Decision,
    Outcome,
    PositionEvidence,
    TraitEvidence,
)
from biomux.evidence.scoring import curves_for
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Hint, Slot
from biomux.storage.values import Subject


def decide_among(
    pipeline: Pipeline,
    query: Query,
    template_sets: Sequence[TemplateSet],
    comparison: ComparisonScores,
    threshold: float,
    cost: float,
) -> Decision:
    """`cost` comes off the fused scores, for the looks of a stream. At least one subject was compared."""
    ranked = [at for at in np.argsort(-comparison.fused).tolist() if not np.isnan(comparison.fused[at])]
    ambiguous = bool(ranked[1:] and comparison.fused[ranked[1]] - cost >= threshold)
    ranked = ranked[: max(query.max_candidates, 1)]
    candidates = [_candidate(comparison, at, cost) for at in ranked]
    if query.explain:
        candidates = [
            _explained(pipeline, template_sets, comparison, at, c)
            for at, c in zip(ranked, candidates, strict=True)
        ]
    best, subject = candidates[0], comparison.subjects[ranked[0]]
    objection = (
        _objection(pipeline, template_sets, subject, best) if best.score >= threshold else Hint("", "")
    )
    return Decision(
        Outcome.NO_MATCH if objection else Outcome.MATCH,
        objection.reason if objection else "",
        objection.message if objection else "",
        subject="" if objection else best.subject,
        score=best.score,
        threshold=threshold,
        candidates=candidates,
        ambiguous=ambiguous and not objection,
        gallery="" if objection or not pipeline.gallery.name else f"galleries/{pipeline.gallery.name}",
        attributes={} if objection else _shown_attributes(pipeline, query, subject),
        calibration=_calibration(pipeline, template_sets, subject, best),
    )


def _shown_attributes(pipeline: Pipeline, query: Query, subject: Subject) -> Mapping[str, str]:
    details = subject.details
    return details.only(pipeline.gallery.policy.sensor_attributes) if query.for_sensor else details.attributes


def _candidate(comparison: ComparisonScores, at: int, cost: float) -> Candidate:
    evidence = [
        TraitEvidence(
            trait.trait,
            float(trait.scores[at]),
            float(trait.qualities[at]),
            positions=[
                PositionEvidence(row.position, float(row.scores[at]), float(row.qualities[at]))
                for row in comparison.positions
                if row.trait == trait.trait and row.position and not np.isnan(row.scores[at])
            ],
        )
        for trait in comparison.traits
        if not np.isnan(trait.scores[at])
    ]
    return Candidate(comparison.subjects[at].name, max(float(comparison.fused[at]) - cost, 0), evidence)


def _objection(
    pipeline: Pipeline, template_sets: Sequence[TemplateSet], subject: Subject, best: Candidate
) -> Hint | None:
    """A rule that stands against a score that is high enough.

    A trait must agree, not merely be present: otherwise a recording plus any face would pass.
    """
    policy = pipeline.gallery.policy
    agreeing = {evidence.trait for evidence in best.traits if evidence.score >= AGREEMENT_SCORE}
    if not pipeline.feature_fuser and (doubted := set(policy.required_traits) - agreeing):
        return Hint("REQUIRED_TRAIT_DISAGREES", f"The {min(doubted)} does not confirm the match.")
    replayable = {
        template_set.matcher.trait for template_set in template_sets if template_set.matcher.replayable
    }
    others = {entry.trait for entry in subject.entries} - replayable
    if replayable and others and not others & agreeing and not policy.allow_voice_alone:
        return Hint("VOICE_ALONE", f"The {min(replayable)} alone is not enough. Present another trait too.")
    if against := contradicting(pipeline, template_sets, subject):
        slots = list(dict.fromkeys(Slot(each.matcher.trait, each.position) for each in against))
        return Hint(
            "CAPTURES_CONTRADICT",
            f"The captures seem to be of different people. Not matching: {named(slots)}.",
        )
    return None


def _calibration(
    pipeline: Pipeline, template_sets: Sequence[TemplateSet], subject: Subject, best: Candidate
) -> Calibration:
    scores = {evidence.trait: evidence.score for evidence in best.traits}
    used = {
        curve.name: (curve, scores[entry.trait])
        for template_set in template_sets
        for entry in subject.entries
        if entry.comparable(template_set.matcher.space, template_set.position)
        for probe in template_set.templates
        for curve in curves_for(
            pipeline.curves(template_set.matcher), probe.condition, entry.template.condition
        )
    }
    return Calibration(
        ", ".join(sorted(used)),
        extrapolated=any(score > curve.measured_to for curve, score in used.values()),
        provisional=any(curve.provisional for curve, _ in used.values()),
    )


def _explained(
    pipeline: Pipeline,
    template_sets: Sequence[TemplateSet],
    comparison: ComparisonScores,
    at: int,
    candidate: Candidate,
) -> Candidate:
    subject = comparison.subjects[at]
    with guarded(pipeline.fuser.name):
        parts = pipeline.fuser.contributions(comparison.weighed)[:, at]
    shares = dict.fromkeys((trait.trait for trait in comparison.traits), 0.0)
    for trait, part in zip(comparison.weighed, parts, strict=True):
        shares[trait.trait] += float(part / (np.abs(parts).sum() or 1))
    attributions = _attributions(pipeline, template_sets[0], subject)
    return replace(
        candidate,
        traits=[
            replace(each, share=shares[each.trait], attributions=attributions) for each in candidate.traits
        ],
        missing_traits=sorted(
            {*shares, *(e.trait for e in subject.entries)} - {e.trait for e in candidate.traits}
        ),
    )


def _attributions(pipeline: Pipeline, template_set: TemplateSet, subject: Subject) -> list[Attribution]:
    if not pipeline.feature_fuser:
        return []
    probe = max(template_set.templates, key=lambda template: template.quality)
    references = [entry.template for entry in subject.entries if entry.space == pipeline.feature_fuser.space]
    nearest = references[int(pipeline.scores(pipeline.feature_fuser, probe, references).argmax())]
    with guarded(pipeline.feature_fuser.trait):
        parts = pipeline.feature_fuser.attribute(probe, nearest)
    return [
        Attribution(trait, float(values.sum()), values.ravel().tolist()) for trait, values in parts.items()
    ]
