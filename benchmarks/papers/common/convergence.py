"""How fast each optimiser finds the ensemble's weights."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.common.fitting import outputs, scratch
from benchmarks.samples import ROOT
from biomux.evaluation.datasets import Item
from biomux.sdk import Array, Examples, Optimiser, Training
from biomux.training.fitting import Fitted
from biomux_plugins.recipes.networks.tuning import ValidationSplit
from biomux_plugins.recipes.parts.learners.ensemble import Ensemble
from biomux_plugins.recipes.parts.optimisers.manta_rays import MantaRays, SelfImprovedMantaRays
from biomux_plugins.recipes.parts.optimisers.rivals import BaldEagles, Coots, HenryGas

PLOT = Path("docs/recipes/oembas-convergence.svg")
SEEDS = 20
OPTIMISERS = (
    SelfImprovedMantaRays(iterations=51),
    MantaRays(iterations=51),
    HenryGas(iterations=102),
    Coots(iterations=102),
    BaldEagles(iterations=34),
)
"""Their iterations differ in price, so each gets the same number of evaluations."""


def convergence(fitted: Fitted, items: Sequence[Item]) -> dict[str, Any]:
    """Writes the plot, and gives the statistics of the final cost over the seeds."""
    values, ensemble = outputs(fitted, items, until=-1), Ensemble()
    labels = np.unique([items[at].subject for at in values], return_inverse=True)[1]
    training = Training(0, Path(scratch().name, "convergence"))
    cost = ValidationSplit(Examples(list(values.values()), labels), training).weighing_cost(ensemble)
    courses = {
        each.name: np.array([_course(each, cost, len(ensemble.piece_names), seed) for seed in range(SEEDS)])
        for each in OPTIMISERS
    }
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="evaluations of the cost", ylabel=f"lowest cost, mean of {SEEDS} seeds", xscale="log")
    for name, runs in courses.items():
        axes.plot(np.arange(10, runs.shape[1] + 1, 10), runs.mean(axis=0)[9::10], label=name.upper())
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "biomux"}):
        figure.savefig(ROOT / PLOT, metadata={"Date": None, "Creator": None})
    statistics: list[Callable[[Array], Any]] = [np.mean, np.std, np.min, np.median, np.max]
    return {"plot": str(PLOT)} | {
        name: {each.__name__: round(float(each(runs[:, -1])), 5) for each in statistics}
        for name, runs in courses.items()
    }


def _course(optimiser: Optimiser, cost: Callable[[Array], float], dimensions: int, seed: int) -> Array:
    costs = []

    def noted(place: Array) -> float:
        costs.append(cost(place))
        return costs[-1]

    optimiser.minimise(noted, dimensions, np.random.default_rng(seed))
    return np.minimum.accumulate(costs)
