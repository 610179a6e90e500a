"""Keeps one subject's templates of a trait and position to one person."""

from collections.abc import Sequence

from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, named, same_capture
from biomux.errors import Unusable
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import NO_POSITIONS, Extractor, Matcher, Slot, Template
from biomux.storage.values import Entry

SAME_PERSON_SCORE = 3.0
"""A refused capture can be taken again, but a stranger's that is let in opens the door for good."""


def accepted(
    pipeline: Pipeline, template_set: TemplateSet, enrolled: Sequence[Template], *, taken: bool = False
) -> list[Template]:
    """The set's new templates, if each is linked by agreeing scores to those already there."""
    linked, waiting = (
        list(enrolled or template_set.templates[:1]),
        list(template_set.templates[0 if enrolled else 1 :]),
    )
    # A trained bundle is too weak a matcher to be held to more.
    needed = AGREEMENT_SCORE if pipeline.feature_fuser else SAME_PERSON_SCORE
    while waiting:
        scores = [pipeline.scores(template_set.matcher, template, linked).max() for template in waiting]
        if max(scores) < needed:
            raise disagreement(template_set.matcher, taken=taken and bool(enrolled))
        template = waiting.pop(scores.index(max(scores)))
        if not any(same_capture(template, other) for other in linked):
            linked.append(template)
    return linked[len(enrolled) :]


def require_link_to_unplaced(
    pipeline: Pipeline, held: Sequence[Entry], template_sets: Sequence[TemplateSet]
) -> None:
    """A template without a position may be at any, so naming one must not be a way around it."""
    for space in {entry.space for entry in held if not entry.position}:
        sent = [each for each in template_sets if each.matcher.space == space and each.position]
        if sent and not any(
            pipeline.scores(each.matcher, template, alike).max() >= SAME_PERSON_SCORE
            for each in sent
            if (alike := [entry.template for entry in held if entry.comparable(space, each.position)])
            for template in each.templates
        ):
            raise Unusable(
                "CAPTURES_DISAGREE",
                f"This id is taken, and its {named([Slot(sent[0].matcher.trait)])} has no position "
                "and matches none of these. To add another, send that one too, or set expect to existing.",
            )


def disagreement(matcher: Matcher, *, taken: bool = False) -> Unusable:
    captures = f"{matcher.trait.replace('_', ' ')} captures"
    fault = (
        f"This id is taken, and the {captures} don't match its own."
        if taken
        else f"The {captures} don't match one another."
    )
    if not (isinstance(matcher, Extractor) and matcher.positions is NO_POSITIONS):
        fault += " Different eyes, fingers or hands each need a position."
    return Unusable("CAPTURES_DISAGREE", fault)
