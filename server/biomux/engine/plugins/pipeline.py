"""How one gallery extracts, compares and fuses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from biomux.current_job import stop_if_abandoned
from biomux.engine.plugins.components import Components
from biomux.engine.plugins.isolation import checked, guarded
from biomux.errors import InvalidRequest, NotConfigured, Unusable
from biomux.evidence.scoring import calibrated
from biomux.evidence.tightening import curves_in_force
from biomux.names import DEFAULT_GALLERY
from biomux.sdk import Array, Curve, Extractor, FeatureFuser, LivenessCheck, Matcher, Slot, Template
from biomux.storage.values import Entry, Gallery, Policy
from biomux.telemetry.stages import timed


class TemplateSet(NamedTuple):
    """Templates of one trait and position that all come from one person."""

    matcher: Matcher
    position: str
    templates: Sequence[Template]

    def entries(self, create_time: float = 0) -> list[Entry]:
        return [
            Entry(self.matcher.trait, self.position, self.matcher.space, each, create_time)
            for each in self.templates
        ]


class Pipeline:
    def __init__(
        self, components: Components, gallery: Gallery, feature_fuser: FeatureFuser | None = None
    ) -> None:
        self._components = components
        self.gallery = gallery
        self.fuser = components.fuser(gallery.policy.fuser)
        bundle = gallery.policy.bundle
        self.feature_fuser = feature_fuser or (
            components.bundle(components.settings.bundles / bundle) if bundle else None
        )

    @property
    def traits(self) -> list[str]:
        """All that the server has plugins for."""
        return list(self._components.plugins.extractors)

    def for_gallery(self, gallery: Gallery) -> "Pipeline":
        """With the rules and curves of another reading of the gallery."""
        return Pipeline(self._components, gallery, self.feature_fuser)

    def extractor(self, slot: Slot) -> Extractor[Any]:
        if not self.feature_fuser:
            return self._components.extractor(slot.trait)
        return self.feature_fuser.extractors[self._fuser_slot(slot)]

    def slot(self, trait: str, position: str) -> Slot:
        """With the position's name on its extractor's list."""
        free = Slot(trait, "-".join(position.casefold().replace("_", " ").split()))
        if self.feature_fuser or not (listed := self.extractor(free).positions):
            return free
        if (name := listed.read(position)) is None:
            choices = f"one of {', '.join(listed.names)}" if listed.names else "left empty"
            raise InvalidRequest(
                "UNKNOWN_POSITION", f"The position of a {trait} must be {choices}, not {position!r}."
            )
        return Slot(trait, name)

    def takes(self, trait: str, position: str) -> bool:
        if not self.feature_fuser:
            return trait in self.traits
        return bool({Slot(trait, position), Slot(trait)} & self.feature_fuser.extractors.keys())

    def names_its_source(self, template_set: TemplateSet) -> bool:
        """Whether it is known which of a person's fingers, eyes or hands it shows. They have only one face."""
        listed = self._components.positions.get(template_set.matcher.trait)
        return self.is_current(template_set) and bool(template_set.position or (listed and not listed.names))

    def mirrored(self, template_set: TemplateSet, *, as_slap: bool = False) -> TemplateSet:
        listed = self._components.positions.get(template_set.matcher.trait)
        return (
            template_set._replace(position=listed.mirrored(template_set.position, as_slap=as_slap))
            if listed
            else template_set
        )

    def extract(self, slot: Slot, capture: Any) -> Template:
        stop_if_abandoned()
        return checked(self.extractor(slot).extract(capture))

    def liveness_checks(self, trait: str) -> list[LivenessCheck]:
        return self._components.liveness_checks(trait)

    def matcher(self, trait: str) -> Matcher:
        """For the trait of a stored entry."""
        return self.feature_fuser or self._components.extractor(trait)

    def matcher_of_space(self, trait: str, space: str) -> Matcher | None:
        """What compares stored templates of this space, if this server can."""
        if not self.feature_fuser and trait not in self.traits:
            return None
        return next((each for each in self._matchers(trait) if each.space == space), None)

    def is_current(self, template_set: TemplateSet) -> bool:
        """False for the templates of a previous model."""
        return template_set.matcher.space == self.matcher(template_set.matcher.trait).space

    def curves(self, matcher: Matcher) -> Mapping[str, Curve]:
        """Empty for a network that was never calibrated."""
        if not (stored := self.gallery.curves.get(matcher.space)):
            return matcher.curves
        return curves_in_force(tuple(matcher.curves.items()), tuple(stored.items()))

    def required_curves(self, matcher: Matcher) -> Mapping[str, Curve]:
        if curves := self.curves(matcher):
            return curves
        raise NotConfigured(
            "NOT_CALIBRATED",
            f"Nothing is known of this {matcher.trait} network's error rates. Run `biomux calibrate FOLDER "
            f"--trait {matcher.trait} --gallery {self.gallery.name or DEFAULT_GALLERY}` "
            "on captures of different people.",
        )

    def compares_alone(self, extractor: Extractor[Any]) -> bool:
        """False for a trait of a trained bundle, whose templates mean something only once they are joined."""
        return not self.feature_fuser or bool(extractor.curves)

    def follower(self, slot: Slot) -> Extractor[Any] | None:
        """The server's own extractor for a trait that can't be compared alone, if it has one that can."""
        if self.compares_alone(self.extractor(slot)):
            return None
        try:
            own = self._components.extractor(slot.trait)
        except (NotConfigured, InvalidRequest):
            return None
        return own if self.curves(own) else None

    def template_sets(self, runs: Sequence[tuple[Slot, Sequence[Template]]]) -> list[TemplateSet]:
        """What is compared or stored: the runs of templates as they are, or joined by a trained fuser."""
        if not self.feature_fuser:
            return [TemplateSet(self.extractor(slot), slot.position, templates) for slot, templates in runs]
        filled: dict[Slot, list[Template]] = {slot: [] for slot in self.feature_fuser.extractors}
        for slot, templates in runs:
            filled[self._fuser_slot(slot)] += templates
        if missing := [
            slot
            for slot, templates in filled.items()
            if not templates and slot not in self.feature_fuser.optional
        ]:
            raise trait_missing(missing)
        with timed("fuse"), guarded(self.feature_fuser.trait):
            joined = [
                checked(
                    self.feature_fuser.join(
                        {slot: each[take % len(each)] for slot, each in filled.items() if each}
                    )
                )
                for take in range(max(map(len, filled.values())))
            ]
        return [TemplateSet(self.feature_fuser, "", joined)]

    def similarities(self, matcher: Matcher, probe: Template, references: Sequence[Template]) -> Array:
        stop_if_abandoned()
        with guarded(matcher.trait):
            similarities = np.asarray(matcher.compare(probe, references), np.float64)
            if similarities.shape != (len(references),) or not np.isfinite(similarities).all():
                raise ValueError("compare must give one finite number a reference")
        return similarities

    def scores(self, matcher: Matcher, probe: Template, references: Sequence[Template]) -> Array:
        conditions = [reference.condition for reference in references]
        return calibrated(
            self.required_curves(matcher),
            probe.condition,
            conditions,
            self.similarities(matcher, probe, references),
        )

    def _matchers(self, trait: str) -> list[Matcher]:
        return [self.matcher(trait)]

    def _fuser_slot(self, slot: Slot) -> Slot:
        assert self.feature_fuser
        for fitting in (slot, Slot(slot.trait)):
            if fitting in self.feature_fuser.extractors:
                return fitting
        raise InvalidRequest(
            "UNKNOWN_TRAIT",
            f"This gallery takes {named(list(self.feature_fuser.extractors))}, not {named([slot])}.",
        )


def plain_pipeline(components: Components, feature_fuser: FeatureFuser | None = None) -> Pipeline:
    """With no gallery behind it: the shipped curves, and no liveness check."""
    return Pipeline(components, Gallery("", policy=Policy(skip_liveness=True)), feature_fuser)


def same_capture(one: Template, other: Template) -> bool:
    return one.features == other.features and float(one.key @ other.key) > 0.9999


def trait_missing(slots: Sequence[Slot]) -> Unusable:
    return Unusable("TRAIT_MISSING", f"Also present: {named(slots)}.")


def named(slots: Sequence[Slot]) -> str:
    return ", ".join(f"{slot.position} {slot.trait}".strip().replace("_", " ") for slot in slots)
