"""From weighed candidates to a decision, under a gallery's rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biomux.engine.plugins import guarded
from biomux.engine.requests import Query
from biomux.engine.results import (
    Attribution,
    Calibration,
    Candidate,
    Decision,
    Outcome,
    Reason,
    TraitEvidence,
)
from biomux.engine.system import Sample, System
from biomux.engine.weighing import Weighing
from biomux.evidence.scoring import curves_for
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.gallery.values import Subject


def judge(
    system: System, query: Query, samples: Sequence[Sample], weighing: Weighing, threshold: float, cost: float
) -> Decision:
    """`cost` comes off the fused scores, for the looks of a stream. At least one subject was compared."""
    ranked = [at for at in np.argsort(-weighing.fused).tolist() if not np.isnan(weighing.fused[at])]
    ranked = ranked[: max(query.max_candidates, 1)]
    candidates = [_candidate(weighing, at, cost) for at in ranked]
    if query.explain:
        candidates = [
            _explained(system, samples, weighing, at, c) for at, c in zip(ranked, candidates, strict=True)
        ]
    best, subject = candidates[0], weighing.subjects[ranked[0]]
    objection = _objection(system, samples, subject, best) if best.score >= threshold else Reason("", "")
    return Decision(
        Outcome.NO_MATCH if objection else Outcome.MATCH,
        objection.reason_code if objection else "",
        objection.reason if objection else "",
        subject="" if objection else best.subject,
        score=best.score,
        threshold=threshold,
        candidates=candidates[: query.max_candidates],
        calibration=_calibration(system, samples, subject, best),
    )


def _candidate(weighing: Weighing, at: int, cost: float) -> Candidate:
    evidence = [
        TraitEvidence(trait.trait, float(trait.scores[at]), float(trait.qualities[at]))
        for trait in weighing.traits
        if not np.isnan(trait.scores[at])
    ]
    return Candidate(weighing.subjects[at].name, max(float(weighing.fused[at]) - cost, 0), evidence)


def _objection(system: System, samples: Sequence[Sample], subject: Subject, best: Candidate) -> Reason | None:
    """A rule that stands against a score that is high enough.

    A trait must agree, not merely be present: otherwise a recording plus any face would pass.
    """
    policy = system.gallery.policy
    agreeing = {evidence.trait for evidence in best.traits if evidence.score >= AGREEMENT_SCORE}
    if not system.joint and (doubted := set(policy.required_traits) - agreeing):
        return Reason("REQUIRED_TRAIT_DISAGREES", f"The {min(doubted)} does not confirm the match.")
    replayable = {sample.matcher.trait for sample in samples if sample.matcher.replayable}
    others = {entry.trait for entry in subject.entries} - replayable
    if replayable and others and not others & agreeing and not policy.allow_voice_alone:
        return Reason("VOICE_ALONE", f"The {min(replayable)} alone is not enough. Present another trait too.")
    return None


def _calibration(system: System, samples: Sequence[Sample], subject: Subject, best: Candidate) -> Calibration:
    scores = {evidence.trait: evidence.score for evidence in best.traits}
    used = {
        curve.name: (curve, scores[entry.trait])
        for sample in samples
        for entry in subject.entries
        if entry.comparable(sample.matcher.space, sample.position)
        for probe in sample.templates
        for curve in curves_for(system.curves(sample.matcher), probe.condition, entry.template.condition)
    }
    return Calibration(
        ", ".join(sorted(used)),
        extrapolated=any(score > curve.measured_to for curve, score in used.values()),
        provisional=any(curve.provisional for curve, _ in used.values()),
    )


def _explained(
    system: System, samples: Sequence[Sample], weighing: Weighing, at: int, candidate: Candidate
) -> Candidate:
    subject = weighing.subjects[at]
    with guarded(system.fuser.name):
        parts = system.fuser.contributions(weighing.traits)[:, at]
    shares = {
        trait.trait: float(part / (np.abs(parts).sum() or 1))
        for trait, part in zip(weighing.traits, parts, strict=True)
    }
    attributions = _attributions(system, samples[0], subject)
    return replace(
        candidate,
        traits=[
            replace(each, share=shares[each.trait], attributions=attributions) for each in candidate.traits
        ],
        missing_traits=sorted(
            {*shares, *(e.trait for e in subject.entries)} - {e.trait for e in candidate.traits}
        ),
    )


def _attributions(system: System, sample: Sample, subject: Subject) -> list[Attribution]:
    if not system.joint:
        return []
    probe = max(sample.templates, key=lambda template: template.quality)
    references = [entry.template for entry in subject.entries if entry.space == system.joint.space]
    nearest = references[int(system.scores(system.joint, probe, references).argmax())]
    with guarded(system.joint.trait):
        parts = system.joint.attribute(probe, nearest)
    return [
        Attribution(trait, float(values.sum()), values.ravel().tolist()) for trait, values in parts.items()
    ]
