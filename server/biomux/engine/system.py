"""How one gallery extracts, compares and fuses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from biomux.engine.bundles import bundles_dir
from biomux.engine.plugins import guarded
from biomux.engine.toolkit import Toolkit
from biomux.errors import InvalidRequest, Unusable
from biomux.evidence.scoring import calibrated
from biomux.gallery.values import Entry, Gallery
from biomux.sdk import Array, Curve, Extractor, FeatureFuser, Matcher, Slot, Template
from biomux.telemetry.metrics import timed

_UNIT_TOLERANCE = 1e-2


class Sample(NamedTuple):
    """Templates of one trait and position that all come from one person."""

    matcher: Matcher
    position: str
    templates: Sequence[Template]

    def entries(self) -> list[Entry]:
        return [Entry(self.matcher.trait, self.position, self.matcher.space, each) for each in self.templates]


class System:
    def __init__(self, toolkit: Toolkit, gallery: Gallery, joint: FeatureFuser | None = None) -> None:
        self.toolkit = toolkit
        self.gallery = gallery
        self.fuser = toolkit.fuser(gallery.policy.fuser)
        bundle = gallery.policy.bundle
        self.joint = joint or (toolkit.bundle(bundles_dir(toolkit.settings) / bundle) if bundle else None)

    def extractor(self, slot: Slot) -> Extractor[Any]:
        if not self.joint:
            return self.toolkit.extractor(slot.trait)
        return self.joint.extractors[self._joint_slot(slot)]

    def matcher(self, trait: str) -> Matcher:
        """For the trait of a stored entry."""
        return self.joint or self.toolkit.extractor(trait)

    def curves(self, matcher: Matcher) -> Mapping[str, Curve]:
        return self.gallery.curves.get(matcher.space, matcher.curves)

    def samples(self, runs: Sequence[tuple[Slot, Sequence[Template]]]) -> list[Sample]:
        """What is compared or stored: the runs of templates as they are, or joined by a trained fuser."""
        if not self.joint:
            return [Sample(self.extractor(slot), slot.position, templates) for slot, templates in runs]
        filled: dict[Slot, list[Template]] = {slot: [] for slot in self.joint.extractors}
        for slot, templates in runs:
            filled[self._joint_slot(slot)] += templates
        if missing := [
            slot for slot, templates in filled.items() if not templates and slot not in self.joint.optional
        ]:
            raise trait_missing(missing)
        with timed("fuse"), guarded(self.joint.trait):
            joined = [
                checked(
                    self.joint.join({slot: each[take % len(each)] for slot, each in filled.items() if each})
                )
                for take in range(max(map(len, filled.values())))
            ]
        return [Sample(self.joint, "", joined)]

    def similarities(self, matcher: Matcher, probe: Template, references: Sequence[Template]) -> Array:
        with guarded(matcher.trait):
            similarities = np.asarray(matcher.compare(probe, references), np.float64)
            if similarities.shape != (len(references),) or not np.isfinite(similarities).all():
                raise ValueError("compare must give one finite number a reference")
        return similarities

    def scores(self, matcher: Matcher, probe: Template, references: Sequence[Template]) -> Array:
        conditions = [reference.condition for reference in references]
        return calibrated(
            self.curves(matcher), probe.condition, conditions, self.similarities(matcher, probe, references)
        )

    def _joint_slot(self, slot: Slot) -> Slot:
        assert self.joint
        for fitting in (slot, Slot(slot.trait)):
            if fitting in self.joint.extractors:
                return fitting
        raise InvalidRequest(
            "UNKNOWN_TRAIT",
            f"This gallery takes {_named(list(self.joint.extractors))}, not {_named([slot])}.",
        )


def checked(template: Template) -> Template:
    """Nothing that is not a number is ever compared or stored."""
    if template.key.ndim != 1 or not abs(float(template.key @ template.key) - 1) < _UNIT_TOLERANCE:
        raise ValueError("a template's key must be a finite unit vector")
    if not 0 <= template.quality <= 1:
        raise ValueError("a template's quality must be from 0 to 1")
    return template


def same_capture(one: Template, other: Template) -> bool:
    return one.features == other.features and float(one.key @ other.key) > 0.9999


def trait_missing(slots: Sequence[Slot]) -> Unusable:
    return Unusable("TRAIT_MISSING", f"Also present: {_named(slots)}.")


def _named(slots: Sequence[Slot]) -> str:
    return ", ".join(f"{slot.position} {slot.trait}".strip().replace("_", " ") for slot in slots)
