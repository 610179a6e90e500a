"""A trained recipe as the engine sees it."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biomux.sdk import Array, Curve, Extractor, FeatureFuser, Models, Parts, Slot, Template, unit
from biomux.sdk.bundles import Manifest, reading_bundle, stages_of
from biomux.sdk.recipes import Recipe, Stage, run_stages, slot_of
from biomux_plugins.recipes.explaining import integrated_gradients


def open_bundle(folder: Path, models: Models, parts: Parts) -> FeatureFuser:
    manifest = Manifest.read(folder)
    with reading_bundle(folder):
        recipe = Recipe.read(manifest.recipe, parts)
        space = f"{recipe.name}/{manifest.digest}"
        extractors = {}
        for name, steps in recipe.traits.items():
            stages = stages_of(steps, manifest.traits.get(name, []), folder, models)
            extractors[name] = _extractor(models, slot_of(name).trait, space, stages)
        fusion = stages_of(recipe.fusion.steps, manifest.fusion, folder, models)
    return RecipeFuser(recipe, space, manifest.curve, extractors, fusion)


def _extractor(models: Models, trait: str, space: str, stages: Sequence[Stage]) -> Extractor[Any]:
    class ChainExtractor(Extractor[Any]):
        """Its templates only carry a trait's values to `join`."""

        medium = stages[0].step.medium

        def split(self, capture: Any) -> Sequence[Any]:
            return stages[0].step.split(capture, stages[0].state)

        def extract(self, capture: Any) -> Template:
            values, quality, measures = run_stages(stages, capture)
            key = unit(np.append(values, 1e-6))  # a unit vector even of zeros
            return Template(key, quality, _packed({trait: values}), measures=measures)

    extractor = ChainExtractor(models)
    extractor.trait, extractor.space, extractor.curves = trait, f"{space}/{trait}", {}
    return extractor


class RecipeFuser(FeatureFuser):
    def __init__(
        self,
        recipe: Recipe,
        space: str,
        curve: Curve,
        extractors: Mapping[str, Extractor[Any]],
        stages: Sequence[Stage],
    ) -> None:
        self.trait, self.space, self.curves = recipe.name, space, {"": curve}
        self.extractors = {slot_of(name): extractor for name, extractor in extractors.items()}
        self._slots = {name: slot_of(name) for name in extractors}
        self._stages = stages
        self._explained_features = recipe.fusion.explained_features

    def join(self, templates: Mapping[Slot, Template]) -> Template:
        values = {name: _unpacked(templates[slot].features)[slot.trait] for name, slot in self._slots.items()}
        return Template(
            unit(run_stages(self._stages, values).value),
            float(np.mean([template.quality for template in templates.values()])),
            _packed(values) if self._explained_features else b"",
        )

    def attribute(self, probe: Template, reference: Template) -> Mapping[str, Array]:
        if not self._explained_features:
            return {}
        return integrated_gradients(
            self._stages, _unpacked(probe.features), reference.key, self._explained_features
        )


def _packed(values: Mapping[str, Array]) -> bytes:
    packed = io.BytesIO()
    np.savez(
        packed, allow_pickle=False, **{name: np.asarray(each, np.float32) for name, each in values.items()}
    )
    return packed.getvalue()


def _unpacked(packed: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(packed), allow_pickle=False))
