"""Who a probe is compared with, and the score that it needs: identification or verification."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biomux.engine.matching.attempt import Attempt
from biomux.engine.matching.cohort import GalleryCohort
from biomux.engine.matching.comparison import ComparisonScores, compare_with
from biomux.engine.matching.decision import decide_among
from biomux.engine.matching.shortlist import shortlist
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.engine.requests import Query
from biomux.engine.results import Decision, Outcome
from biomux.errors import Forbidden, NotConfigured
from biomux.evidence.thresholds import threshold
from biomux.names import folded
from biomux.sdk import Array, Hint, TraitScores
from biomux.search.indexes import Indexes
from biomux.search.selection import Selection
from biomux.storage.values import TEMPLATE_UNREADABLE, Gallery, Subject

SPACE_CHANGED = "SPACE_CHANGED"
NOBODY_ENROLLED = "NOBODY_ENROLLED"
SOME_UNREADABLE = Hint(
    TEMPLATE_UNREADABLE,
    "Some subjects could not be searched, as their stored templates can't be read. Tell the operator.",
)
NOT_DISTINCTIVE = Hint(
    "NOT_DISTINCTIVE",
    "This resembles several enrolled people. Clean the sensor, remove any covering, and try again.",
)
NOTHING_TO_COMPARE = Decision(
    Outcome.UNUSABLE, "NOTHING_TO_COMPARE", "Present a trait, and a side or finger, that was enrolled."
)


class Decider(ABC):
    query: Query
    cohort: GalleryCohort | None

    @abstractmethod
    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        """`cost` comes off the scores, for the looks of a stream."""

    def settle(self, attempt: Attempt, outcome: Outcome) -> None:  # noqa: B027
        """Hears of every outcome before it is released, and may raise to withhold it."""

    def _decide_among(
        self,
        pipeline: Pipeline,
        probe: Sequence[TemplateSet],
        raw: ComparisonScores,
        needed: float,
        cost: float,
    ) -> Decision:
        comparison = self.cohort.normalised(pipeline, raw, needed + cost) if self.cohort else raw
        decision = decide_among(pipeline, self.query, probe, comparison, needed, cost)
        if np.nanmax(comparison.fused) < needed + cost <= np.nanmax(raw.fused):
            return replace(decision, reason_code=NOT_DISTINCTIVE.reason, reason=NOT_DISTINCTIVE.message)
        return decision


@dataclass(frozen=True)
class Scope:
    """Those whom a search covers in one gallery."""

    pipeline: Pipeline
    numbers: Array | None
    """None for everyone."""

    @property
    def size(self) -> int:
        return self.pipeline.gallery.subject_count if self.numbers is None else len(self.numbers)


@dataclass
class Identification(Decider):
    query: Query
    indexes: Indexes
    cohort: GalleryCohort | None = None
    on_scores: Callable[[Gallery, Sequence[TraitScores]], None] | None = None

    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        scope = self.scope(pipeline)
        return self.decide_in(scope, template_sets, threshold(self.query.rate, scope.size), cost)

    def scope(self, pipeline: Pipeline) -> Scope:
        gallery, where = pipeline.gallery, self.query.where
        allowed = set(map(folded, gallery.policy.sensor_attributes))
        if self.query.for_sensor and (hidden := [name for name in where if folded(name) not in allowed]):
            raise Forbidden(
                "ATTRIBUTE_NOT_ALLOWED",
                f"The gallery {gallery.name!r} does not let sensors filter by {hidden[0]!r}.",
            )
        return Scope(pipeline, self.indexes.having(gallery, where) if where else None)

    def decide_in(
        self, scope: Scope, template_sets: Sequence[TemplateSet], needed: float, cost: float
    ) -> Decision:
        pipeline, index = scope.pipeline, self.indexes.current(scope.pipeline.gallery)
        searched = index if scope.numbers is None else Selection(index, pipeline.gallery, scope.numbers)
        candidates = shortlist(pipeline, searched, template_sets, max(self.query.max_candidates, 2))
        left_out = self.indexes.unreadable.were_left_out(pipeline.gallery, index, candidates)
        if self.query.where:  # the record decides, and not the index
            candidates = [each for each in candidates if each.details.has(self.query.where)]
        comparison = compare_with(pipeline, template_sets, candidates)
        held = [(keys.trait, space) for space, keys in searched.spaces().items() if keys.size]
        outdated = _outdated(template_sets, held)
        if np.isnan(comparison.fused).all():
            _refuse_if_outdated(outdated)
            if left_out:
                return Decision(Outcome.UNUSABLE, *SOME_UNREADABLE, threshold=needed)
            if scope.size:
                return replace(NOTHING_TO_COMPARE, threshold=needed)
            reason = "Nobody has these attributes." if self.query.where else "Nobody is enrolled."
            return Decision(Outcome.NO_MATCH, NOBODY_ENROLLED, reason, threshold=needed)
        if self.on_scores and scope.numbers is None:
            self.on_scores(pipeline.gallery, comparison.traits)
        decision = self._decide_among(pipeline, template_sets, comparison, needed, cost)
        if outdated and decision.outcome is Outcome.NO_MATCH:  # it may be one of those who were left out
            reason = f"Some subjects could not be searched. They must enroll their {outdated[0]} again."
            return replace(decision, outcome=Outcome.UNUSABLE, reason_code=SPACE_CHANGED, reason=reason)
        if left_out and decision.outcome is Outcome.NO_MATCH:
            reason_code, reason = SOME_UNREADABLE
            return replace(decision, outcome=Outcome.UNUSABLE, reason_code=reason_code, reason=reason)
        return decision


@dataclass
class Verification(Decider):
    query: Query
    subject: Subject
    cohort: GalleryCohort | None = None

    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        comparison = compare_with(pipeline, template_sets, [self.subject])
        if np.isnan(comparison.fused[0]):
            _refuse_if_outdated(
                _outdated(template_sets, [(entry.trait, entry.space) for entry in self.subject.entries])
            )
            return NOTHING_TO_COMPARE
        return self._decide_among(pipeline, template_sets, comparison, threshold(self.query.rate), cost)


def _outdated(template_sets: Sequence[TemplateSet], held: Collection[tuple[str, str]]) -> list[str]:
    """The probe's traits that are also held in a space that the probe lacks."""
    traits, spaces = {s.matcher.trait for s in template_sets}, {s.matcher.space for s in template_sets}
    return sorted({trait for trait, space in held if trait in traits and space not in spaces})


def _refuse_if_outdated(traits: Sequence[str]) -> None:
    if traits:
        raise NotConfigured(
            SPACE_CHANGED,
            f"The enrolled {traits[0]} templates come from another model or extractor. "
            "Set previous_models_dir, or enroll again.",
        )
