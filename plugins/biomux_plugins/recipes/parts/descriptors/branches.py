"""Several descriptors of one picture or sound."""

from typing import Any

import numpy as np
from pydantic import Field, field_validator

from biomux.sdk import Array, Rated, State, Step
from biomux.sdk.recipes import Stage, run_stages


class SideBySide(Step):
    """Runs several steps on the same value, and joins their outputs into one vector."""

    name = "side-by-side"
    of: tuple[Step, ...] = Field(min_length=1)

    @field_validator("of")
    @classmethod
    def _learn_nothing(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if learning := [step.name for step in steps if type(step).fit is not Step.fit]:
            raise ValueError(f"{learning[0]} learns, so it must be a step of its own")
        return steps

    def apply(self, value: Any, state: State) -> Rated:
        outputs = [run_stages([Stage(step, state)], value) for step in self.of]
        joined: Array = np.concatenate([np.ravel(output.value) for output in outputs])
        measures = {name: measure for output in outputs for name, measure in output.measures.items()}
        return Rated(joined, min(output.quality for output in outputs), measures)
