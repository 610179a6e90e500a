"""Serves the templates of the previous models beside those of the current ones, until all have enrolled again.

Each capture is extracted with both. A template is still compared only within its own space.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from biomux.engine.plugins.components import Components
from biomux.engine.plugins.isolation import checked
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.errors import NotConfigured
from biomux.sdk import Extractor, Matcher, Slot, Template
from biomux.settings import Settings
from biomux.storage.values import Gallery


@dataclass(frozen=True, eq=False, kw_only=True)
class _TemplatePair(Template):
    """A template that carries the same capture's template from the previous model."""

    previous: Template


class PreviousModels:
    def __init__(self, settings: Settings, current: Components) -> None:
        if settings.previous_models_dir and not settings.previous_models_dir.is_dir():
            raise NotConfigured(
                "NOT_A_FOLDER", f"previous_models_dir, {settings.previous_models_dir}, is not a folder."
            )
        source = {"models_dir": settings.previous_models_dir, "triton": settings.previous_triton}
        self._components = Components(settings.model_copy(update=source))
        self._current = current
        self._changed: dict[str, Extractor[Any] | None] = {}

    def extractor(self, trait: str) -> Extractor[Any] | None:
        """None if the trait's space has not changed, or if it had no model before."""
        if trait not in self._changed:
            space = self._current.extractor(trait).space
            try:
                previous = self._components.extractor(trait)
                self._changed[trait] = previous if previous.space != space else None
            except NotConfigured:
                self._changed[trait] = None
        return self._changed[trait]


class TwoModelPipeline(Pipeline):
    """For a gallery without a trained bundle, as a bundle brings its own networks."""

    def __init__(self, components: Components, gallery: Gallery, previous: PreviousModels) -> None:
        super().__init__(components, gallery)
        self._previous = previous

    def extract(self, slot: Slot, capture: Any) -> Template:
        template = super().extract(slot, capture)
        if not (previous := self._previous.extractor(slot.trait)):
            return template
        own = {field.name: getattr(template, field.name) for field in fields(Template)}
        return _TemplatePair(**own, previous=checked(previous.extract(capture)))

    def template_sets(self, runs: Sequence[tuple[Slot, Sequence[Template]]]) -> list[TemplateSet]:
        template_sets = super().template_sets(runs)
        for slot, templates in runs:
            earlier = [each.previous for each in templates if isinstance(each, _TemplatePair)]
            if earlier and (previous := self._previous.extractor(slot.trait)):
                template_sets.append(TemplateSet(previous, slot.position, earlier))
        return template_sets

    def _matchers(self, trait: str) -> list[Matcher]:
        previous = self._previous.extractor(trait)
        return [self.matcher(trait), previous] if previous else [self.matcher(trait)]
