"""The report's charts, each as SVG text."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from biomux.evidence.rates import error_tradeoff
from biomux.sdk import Array

GENUINE, IMPOSTOR = "#1f6fb2", "#c8501e"


def det(genuine: Array, impostor: Array) -> str:
    axes = _axes("False match rate", "False non-match rate")
    floors = 0.5 / len(impostor), 0.5 / len(genuine)  # a rate of zero has no place on these axes
    fmr, fnmr = error_tradeoff(genuine, impostor)
    axes.loglog(np.maximum(fmr, floors[0]), np.maximum(fnmr, floors[1]), color=GENUINE)
    axes.loglog([floors[1], 1], [floors[1], 1], ":", color="grey", label="equal error")
    axes.set(xlim=(floors[0] * 0.7, 1), ylim=(floors[1] * 0.7, 1))
    return _svg(axes)


def distributions(genuine: Array, impostor: Array) -> str:
    axes = _axes("Score", "Share of pairs")
    edges = np.linspace(0, max(genuine.max(), impostor.max(), 1), 50)
    for scores, colour, label in ((impostor, IMPOSTOR, "impostor"), (genuine, GENUINE, "genuine")):
        axes.stairs(
            np.histogram(scores.clip(0), edges)[0] / len(scores),
            edges,
            fill=True,
            alpha=0.6,
            color=colour,
            label=label,
        )
    axes.set(yscale="log", ylim=(0.5 / len(impostor), 1))
    return _svg(axes)


def cmc(ranks: Array, subjects: int) -> str:
    axes = _axes("Rank", "Share of probes found")
    places = np.arange(1, min(subjects, 20) + 1)
    found = (ranks[:, None] <= places).sum(axis=0) / max(len(ranks), 1)
    axes.plot(places, found, "o-", color=GENUINE, markersize=4, clip_on=False, label=f"{subjects} enrolled")
    axes.set_ylim(max(found[0] - 0.02, 0), 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xticks([1, *places[places % 5 == 0].tolist()])
    return _svg(axes)


def stated_against_observed(impostor: Array) -> str:
    axes = _axes("Stated false match rate", "Observed false match rate")
    levels = np.linspace(0.1, np.log10(len(impostor)) + 0.5, 80)
    observed = 1 - np.searchsorted(np.sort(impostor), levels) / len(impostor)
    stated = 10**-levels
    axes.fill_between(stated, stated / 2, stated * 2, color="grey", alpha=0.2, label="within a factor of 2")
    axes.loglog(stated, np.where(observed > 0, observed, np.nan), color=IMPOSTOR, label="observed")
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure((5.2, 3.8), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Axes) -> str:
    axes.legend(frameon=False)
    text = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
