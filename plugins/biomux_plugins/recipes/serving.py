"""A trained recipe as the engine sees it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from biomux.sdk import (
    Array,
    Curve,
    Extractor,
    FeatureFuser,
    Hint,
    Models,
    Parts,
    Slot,
    Template,
    Unusable,
    unit,
)
from biomux.sdk.bundles import BundleManifest, reading_bundle, stages_of
from biomux.sdk.recipes import Recipe, Stage, run_stages, slot_of
from biomux_plugins.recipes.explaining import integrated_gradients


@dataclass(frozen=True, eq=False, kw_only=True)
class _ChainOutput(Template):
    """Carries a capture's values to `join`, by trait. It is never stored."""

    values: Mapping[str, Array]
    refusals: Mapping[str, Hint]
    """Of the traits that the capture could not stand in for. They matter only if those are not sent."""


def open_bundle(folder: Path, models: Models, parts: Parts) -> FeatureFuser:
    manifest = BundleManifest.read(folder)
    with reading_bundle(folder):
        recipe = Recipe.read(manifest.recipe, parts)
        space = f"{recipe.name}/{manifest.digest}"
        chains = {
            name: stages_of(steps, manifest.traits.get(name, []), folder, models)
            for name, steps in recipe.traits.items()
        }
        extractors = {}
        for name, stages in chains.items():
            others = {other: chains[other] for other, source in recipe.stand_ins.items() if source == name}
            extractors[name] = _extractor(models, name, space, stages, others)
        fusion = stages_of(recipe.fusion.steps, manifest.fusion, folder, models)
    return RecipeFuser(recipe, space, manifest.curve, extractors, fusion)


def _extractor(
    models: Models, name: str, space: str, stages: Sequence[Stage], others: Mapping[str, Sequence[Stage]]
) -> Extractor[Any]:
    """`others` are the chains of the traits for which this one stands in."""
    trait = slot_of(name).trait

    class ChainExtractor(Extractor[Any]):
        medium = stages[0].step.medium

        def split(self, capture: Any) -> Sequence[Any]:
            return stages[0].step.split(capture, stages[0].state)

        def extract(self, capture: Any) -> Template:
            output, quality, measures = run_stages(stages, capture)
            key = unit(np.append(output, 1e-6))  # a unit vector even of zeros
            values, refusals = {name: np.asarray(output, np.float32)}, {}
            for other, chain in others.items():
                try:
                    values[other] = np.asarray(run_stages(chain, capture).value, np.float32)
                except Unusable as refusal:
                    refusals[other] = Hint(refusal.reason, refusal.message)
            return _ChainOutput(
                key, quality, values[name].tobytes(), measures=measures, values=values, refusals=refusals
            )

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
        self.optional = frozenset(map(slot_of, recipe.stand_ins))
        self._stand_ins = recipe.stand_ins
        self._stages = stages
        self._explained_features = recipe.fusion.explained_features

    def join(self, templates: Mapping[Slot, Template]) -> Template:
        values = {}
        for name, slot in self._slots.items():
            carrier = templates.get(slot) or templates[self._slots[self._stand_ins[name]]]
            assert isinstance(carrier, _ChainOutput)
            if name in carrier.refusals:
                raise Unusable(*carrier.refusals[name])
            values[name] = carrier.values[name]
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
    np.savez(packed, allow_pickle=False, **values)
    return packed.getvalue()


def _unpacked(packed: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(packed), allow_pickle=False))
