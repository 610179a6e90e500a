"""One search over several galleries. Each keeps its own curves and rules, and all share one threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from biomux.engine.matching.deciders import NOBODY_ENROLLED, NOTHING_TO_COMPARE, Decider, Identification
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.results import Decision, Outcome
from biomux.errors import InvalidRequest
from biomux.evidence.thresholds import threshold
from biomux.storage.values import Gallery


class JointSearch(Decider):
    def __init__(self, search: Identification, pipeline_of: Callable[[str], Pipeline]) -> None:
        self.query = search.query
        self._search = search
        self._pipeline_of = pipeline_of

    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        scopes = {name: self._search.scope(self._pipeline_of(name)) for name in self.query.galleries}
        needed = threshold(self.query.rate, sum(scope.size for scope in scopes.values()))
        decisions = [
            _labelled(self._search.decide_in(scope, template_sets, needed, cost), name)
            for name, scope in scopes.items()
        ]
        best = max(decisions, key=_precedence)
        others = [each for decision in decisions for each in decision.candidates]
        # The candidate whom the decision is about comes first.
        ranked = sorted(others, key=lambda each: (each not in best.candidates[:1], -each.score))
        rivals = any(each.score >= needed for each in ranked[1:])
        return replace(
            best, candidates=ranked, ambiguous=best.ambiguous or (rivals and best.outcome is Outcome.MATCH)
        )


def joint_gallery(galleries: Sequence[Gallery]) -> Gallery:
    """The rules for reading the captures: liveness is checked if any checks it, and only what all require is."""
    first, policies = galleries[0], [gallery.policy for gallery in galleries]
    if other := next((each for each in galleries if each.policy.bundle != first.policy.bundle), None):
        raise InvalidRequest(
            "BUNDLES_DIFFER",
            f"The galleries {first.name!r} and {other.name!r} have different bundles. Search each alone.",
        )
    required = [
        trait for trait in first.policy.required_traits if all(trait in p.required_traits for p in policies)
    ]
    policy = replace(
        first.policy,
        skip_liveness=all(each.skip_liveness for each in policies),
        required_traits=tuple(required),
    )
    return replace(first, policy=policy)


def _labelled(decision: Decision, gallery_name: str) -> Decision:
    return replace(
        decision,
        candidates=[replace(each, gallery=f"galleries/{gallery_name}") for each in decision.candidates],
    )


def _precedence(decision: Decision) -> tuple[bool, bool, bool, float]:
    """A match; then a search that left subjects out, who may include this person; then the nearest miss."""
    incomplete = (
        decision.outcome is Outcome.UNUSABLE and decision.reason_code != NOTHING_TO_COMPARE.reason_code
    )
    score = -1 if decision.score is None else decision.score
    return decision.outcome is Outcome.MATCH, incomplete, decision.reason_code != NOBODY_ENROLLED, score
