"""Fits curves on half of the people, and observes their rates on the other half."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks import samples
from biomux.engine.requests import Capture
from biomux.evaluation.calibrating import Pairs, first_templates, fit_curves, gather
from biomux.evaluation.datasets import Item, trial_masks
from biomux.evaluation.scoring import acquire, in_parallel
from biomux.evidence.rates import rate_bounds
from biomux.sdk import Array, Audio, Curve, Template, curves_to_json

Variant = Callable[[bytes, np.random.Generator], bytes | Audio]


def _as_it_is(file: bytes, _: np.random.Generator) -> bytes:
    return file


@dataclass(frozen=True)
class Fit:
    name: str
    variants: tuple[Variant, ...] = ()
    """Altered copies of every capture, which give the other conditions their pairs."""
    tail_caution: float = 1.5
    altered_caution: float = 1.0
    discount: float = 1.0
    """Scales the scores, where one group of people is much more alike than another."""
    same_position: bool = False
    """Only like fingers or hands are impostors. They are more alike than others, and are what a search meets."""

    def masks(self, items: list[Item]) -> tuple[Array, Array]:
        genuine, impostor = trial_masks(items)
        positions = np.array([item.subject.partition("-")[2] * self.same_position for item in items])
        return genuine, impostor & (positions[:, None] == positions)

    def curves(self, gathered: dict[str, Pairs]) -> dict[str, Curve]:
        plain = fit_curves(self.name, {"": gathered[""]}, self.tail_caution)
        return {
            condition: replace(curve, scores=tuple(round(score * self.discount, 3) for score in curve.scores))
            for condition, curve in (fit_curves(self.name, gathered, self.altered_caution) | plain).items()
        }


def refit_curves(trait: str, fit: Fit, write: bool) -> dict[str, Any]:
    pipeline = samples.pipeline()
    halves: dict[bool, dict[str, Pairs]] = {True: {}, False: {}}
    for name in samples.SETS[trait]:
        items = samples.items(trait, name)
        copies = 1 + len(fit.variants)
        templates = [
            each for variant in (_as_it_is, *fit.variants) for each in _templates(trait, items, variant)
        ]
        masks = [np.triu(np.tile(mask | mask.T, (copies, copies))) for mask in fit.masks(items)]
        fitting = np.tile(samples.in_fitting_half(items), copies)
        for half in halves:
            chosen = [each if side == half else None for each, side in zip(templates, fitting, strict=True)]
            halves[half] = gather(
                pipeline, pipeline.matcher(trait), chosen, (masks[0], masks[1]), halves[half]
            )
    if write:
        path = samples.ROOT / "plugins" / "biomux_plugins" / trait / "curves.json"
        path.write_text(curves_to_json(fit.curves(halves[True])))
    return {
        condition or "plain": _observed(curve.score(np.concatenate(halves[False][condition].impostor)))
        for condition, curve in fit.curves(halves[True]).items()
        if condition in halves[False]
    }


def _templates(trait: str, items: list[Item], variant: Variant) -> list[Template | None]:
    def read(at: int) -> Any:
        (path,) = items[at].files.values()
        return acquire(
            samples.pipeline(), [Capture(trait, variant(path.read_bytes(), np.random.default_rng(at)))]
        )

    templates = first_templates(list(in_parallel("extracting", read, range(len(items)))))
    # An altered copy that came out as a plain capture would only repeat the original's pairs.
    return [each if variant is _as_it_is or (each and each.condition) else None for each in templates]


def _observed(scores: Array) -> dict[str, Any]:
    counts = {level: int((scores >= level).sum()) for level in (3, 4)}
    return {
        "impostor_pairs": len(scores),
        **{f"fmr_at_{level}": count / len(scores) for level, count in counts.items()},
        "holds": all(rate_bounds(count, len(scores))[0] <= 2 * 10**-level for level, count in counts.items()),
    }
