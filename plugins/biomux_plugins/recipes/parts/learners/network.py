"""What the steps that are networks share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from biomux.sdk import Array, State, Step


class Graph(Step):
    """Runs the graph that `fit` gave as "network"."""

    def inputs(self, value: Any) -> Sequence[Array]:
        """The graph's inputs for one value, without the batch axis."""
        return list(value.values()) if isinstance(value, dict) else [value]

    def apply(self, value: Any, state: State) -> Any:
        return self.apply_all([value], state)[0]

    def apply_all(self, values: Sequence[Any], state: State) -> Sequence[Any]:
        columns = zip(*map(self.inputs, values), strict=True)
        return list(state.models["network"](*(np.array(column, np.float32) for column in columns))[0])


class Network(Graph):
    epochs: PositiveInt = 30
    rate: PositiveFloat = 1e-3


class Metric(Network):
    """Trained as a triplet network."""

    margin: PositiveFloat = 0.6
