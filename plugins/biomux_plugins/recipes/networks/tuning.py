"""Tunes the ensemble on training people who are set aside, then trains it on all of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from biomux.sdk import Array, Examples, Learned, Training
from biomux.sdk.bundles import digest_of
from biomux_plugins.recipes.networks.learning import exported, tensor
from biomux_plugins.recipes.networks.members import MemberNetwork, trained_member
from biomux_plugins.recipes.networks.options import EnsembleOptions
from biomux_plugins.recipes.separation import overlap

_FEWEST_SET_ASIDE = 2
_MOST_SET_ASIDE = 50
_LEAST_NETWORK_WEIGHT = 0.15
_PEOPLE_TO_HALVE_A_RUN = 6
"""The fewer people are set aside, the less they can lower a run's weight. Two would often silence a trait."""


class ValidationSplit:
    """Trains on two thirds of the people, and embeds the rest."""

    def __init__(self, examples: Examples, training: Training) -> None:
        self._features, self._training = examples.matrix, training
        people = training.random().permutation(examples.labels.max() + 1)[examples.labels]
        count = np.clip((people.max() + 1) // 3, _FEWEST_SET_ASIDE, _MOST_SET_ASIDE)
        self._aside = people < count
        self._least_run_weight = _PEOPLE_TO_HALVE_A_RUN / (_PEOPLE_TO_HALVE_A_RUN + count)
        if self._aside.all():
            raise ValueError(f"tuning needs more than {_FEWEST_SET_ASIDE} people")
        self._learning, self._labels = people[~self._aside] - count, people[self._aside]

    def layers(self, options: EnsembleOptions) -> dict[str, Array]:
        """Each network's last layer for those set aside. They are saved, so that a search can resume."""
        saved = self._training.checkpoint.with_suffix(f".{digest_of(options.written())}.trial")
        if not saved.exists():
            networks = _trained(
                options, self._features[~self._aside], self._learning, self._training, saved.name
            )
            with torch.no_grad():
                aside = tensor(self._features[self._aside])
                layers = np.array(
                    [each(aside)[:, : options.width].cpu().numpy() for each in networks.values()]
                )
            with (draft := saved.with_suffix(".draft")).open("wb") as file:
                np.save(file, layers)
            draft.replace(saved)
        return dict(zip(options.members, np.load(saved), strict=True))

    def weights(self, options: EnsembleOptions, place: Array) -> Array:
        least = np.full(len(place), self._least_run_weight)
        least[: len(options.members)] = _LEAST_NETWORK_WEIGHT
        weights: Array = (least + place * (1 - least)).astype(np.float32)
        return weights

    def tuning_cost(self, options: EnsembleOptions) -> float:
        """Of the networks alone, at equal weights."""
        return self._cost(options.model_copy(update={"with_input": False}), self.layers(options))(
            np.ones(len(options.members))
        )

    def weighing_cost(self, options: EnsembleOptions) -> Callable[[Array], float]:
        """Of a place in the unit cube, with one coordinate for each of the embedding's pieces."""
        return self._cost(options, self.layers(options))

    def _cost(self, options: EnsembleOptions, layers: dict[str, Array]) -> Callable[[Array], float]:
        rows = [
            options.pieces(features, {name: layer[at] for name, layer in layers.items()}).values()
            for at, features in enumerate(self._features[self._aside])
        ]
        products = np.array([each @ each.T for each in map(np.array, zip(*rows, strict=True))])
        same, later = self._labels[:, None] == self._labels, ~np.tri(len(rows), dtype=bool)

        def cost(place: Array) -> float:
            summed = np.tensordot(self.weights(options, place) ** 2, products, 1)
            cosines = summed / np.sqrt(np.outer(summed.diagonal(), summed.diagonal()))
            return overlap(cosines[same & later], cosines[~same & later])

        return cost


def fit(options: EnsembleOptions, examples: Examples, training: Training, dimensions: int) -> Learned:
    features, notes = examples.matrix, dict[str, Any]()
    found = np.ones(len(options.piece_names), np.float32)
    if options.tuner:
        validation = ValidationSplit(examples, training)
        best, history = options.tuner.minimise(
            lambda place: validation.tuning_cost(options.tuned(place)), dimensions, training.random()
        )
        given, options = options, options.tuned(best)
        notes = {"tuned": {name: value for name, value in options if value != getattr(given, name)}}
        notes["tuning_costs"] = np.round(history, 4).tolist()
    if options.weigher:
        validation = ValidationSplit(examples, training)
        search = options.weigher.minimise(validation.weighing_cost(options), len(found), training.random())
        found = validation.weights(options, search.best)
    weights = dict(zip(options.piece_names, map(np.asarray, found), strict=True))
    notes["weights"] = {name: round(float(weight), 2) for name, weight in weights.items()}
    networks = _trained(options, features, examples.labels, training, training.checkpoint.name)
    return Learned(
        weights | {"classes": np.array(examples.labels.max() + 1)},
        {name: exported(network, features[0]) for name, network in networks.items()},
        notes,
    )


def _trained(
    options: EnsembleOptions, features: Array, labels: Array, training: Training, prefix: str
) -> dict[str, MemberNetwork]:
    checkpoints = {name: training.checkpoint.with_name(f"{prefix}.{name}") for name in options.members}
    networks: dict[str, MemberNetwork] = {
        name: trained_member(name, options, features, labels, replace(training, checkpoint=checkpoint))
        for name, checkpoint in checkpoints.items()
    }
    for checkpoint in checkpoints.values():
        checkpoint.unlink()
    return networks
