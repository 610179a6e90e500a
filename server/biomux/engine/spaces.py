"""Serves the templates of the previous models beside those of the current ones, until all have enrolled again.

Each capture is extracted with both. A template is still compared only within its own space.
"""

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from biomux.engine.system import Sample, System, checked
from biomux.engine.toolkit import Toolkit
from biomux.errors import BiomuxError, NotConfigured
from biomux.gallery.values import Gallery
from biomux.sdk import Extractor, Matcher, Slot, Template
from biomux.settings import Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class _Twin(Template):
    """A template that carries the same capture's template from the previous model."""

    previous: Template


class PreviousModels:
    def __init__(self, settings: Settings, current: Toolkit) -> None:
        if settings.previous_models_dir and not settings.previous_models_dir.is_dir():
            raise NotConfigured(
                "NOT_A_FOLDER", f"previous_models_dir, {settings.previous_models_dir}, is not a folder."
            )
        source = {"models_dir": settings.previous_models_dir, "triton": settings.previous_triton}
        self._toolkit = Toolkit(settings.model_copy(update=source))
        self._current = current
        self._changed: dict[str, Extractor[Any] | None] = {}

    def extractor(self, trait: str) -> Extractor[Any] | None:
        """None if the trait's space has not changed, or if it had no model before."""
        if trait not in self._changed:
            space = self._current.extractor(trait).space
            try:
                previous = self._toolkit.extractor(trait)
                self._changed[trait] = previous if previous.space != space else None
            except NotConfigured:
                self._changed[trait] = None
        return self._changed[trait]


class TwoSpaces(System):
    """For a gallery without a trained bundle, as a bundle brings its own networks."""

    def __init__(self, toolkit: Toolkit, gallery: Gallery, previous: PreviousModels) -> None:
        super().__init__(toolkit, gallery)
        self.previous = previous

    def extractor(self, slot: Slot) -> Extractor[Any]:
        current = super().extractor(slot)
        if not (previous := self.previous.extractor(slot.trait)):
            return current

        def extract(capture: Any) -> Template:
            template = current.extract(capture)
            own = {field.name: getattr(template, field.name) for field in fields(Template)}
            return _Twin(**own, previous=checked(previous.extract(capture)))

        both = copy.copy(current)
        both.extract = extract  # type: ignore[method-assign]
        return both

    def samples(self, runs: Sequence[tuple[Slot, Sequence[Template]]]) -> list[Sample]:
        samples = super().samples(runs)
        for slot, templates in runs:
            twins = [each.previous for each in templates if isinstance(each, _Twin)]
            if twins and (previous := self.previous.extractor(slot.trait)):
                samples.append(Sample(previous, slot.position, twins))
        return samples


def is_current(system: System, sample: Sample) -> bool:
    return sample.matcher.space == system.matcher(sample.matcher.trait).space


def matcher_of(system: System, trait: str, space: str) -> Matcher | None:
    """What compares stored templates of this space, if this server can."""
    if not system.joint and trait not in system.toolkit.plugins.extractors:
        return None
    previous = system.previous.extractor(trait) if isinstance(system, TwoSpaces) else None
    return next((each for each in (system.matcher(trait), previous) if each and each.space == space), None)


def current_spaces(toolkit: Toolkit, gallery: Gallery, traits: Iterable[str]) -> dict[str, str]:
    """By trait. One that is down is left out: nobody need enrol again for that."""
    spaces = {}
    for trait in traits:
        with suppress(BiomuxError):
            spaces[trait] = System(toolkit, gallery).matcher(trait).space
    return spaces
