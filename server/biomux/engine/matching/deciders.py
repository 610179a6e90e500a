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
from biomux.errors import NotConfigured
from biomux.evidence.thresholds import threshold
from biomux.sdk import Hint, TraitScores
from biomux.search.indexes import Indexes
from biomux.storage.values import TEMPLATE_UNREADABLE, Gallery, Subject

SPACE_CHANGED = "SPACE_CHANGED"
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


@dataclass
class Identification(Decider):
    query: Query
    indexes: Indexes
    cohort: GalleryCohort | None = None
    on_scores: Callable[[Gallery, Sequence[TraitScores]], None] | None = None

    def decide(self, pipeline: Pipeline, template_sets: Sequence[TemplateSet], cost: float = 0) -> Decision:
        index = self.indexes.current(pipeline.gallery)
        needed = threshold(self.query.rate, pipeline.gallery.subject_count)
        candidates = shortlist(pipeline, index, template_sets, max(self.query.max_candidates, 2))
        comparison = compare_with(pipeline, template_sets, candidates)
        held = [(keys.trait, space) for space, keys in index.spaces().items() if keys.size]
        outdated = _outdated(template_sets, held)
        left_out = self.indexes.unreadable.were_left_out(pipeline.gallery, index, candidates)
        if np.isnan(comparison.fused).all():
            _refuse_if_outdated(outdated)
            if left_out:
                return Decision(Outcome.UNUSABLE, *SOME_UNREADABLE, threshold=needed)
            if pipeline.gallery.subject_count:
                return replace(NOTHING_TO_COMPARE, threshold=needed)
            return Decision(Outcome.NO_MATCH, "NOBODY_ENROLLED", "Nobody is enrolled.", threshold=needed)
        if self.on_scores:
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
