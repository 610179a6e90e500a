"""A recipe: a chain of steps for each trait, and one that fuses them."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from biomux.sdk.fusers import Slot
from biomux.sdk.parts import Parts, Rated, State, Step

Chain = Annotated[tuple[Step, ...], Field(min_length=1)]
SlotName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*(:[a-z0-9-]+)?$")]


class Fusion(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: Chain
    own_subjects: float = Field(0, ge=0, le=0.5)
    """If above 0, the fusion learns from this share of the subjects alone, and the traits' steps from the rest."""
    explained_features: int = Field(0, ge=0, le=64)
    """Into how many equal runs each trait's values are cut for an explanation."""


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    summary: str = ""
    paper: str = ""
    traits: dict[SlotName, Chain] = Field(min_length=1)
    stand_ins: dict[SlotName, SlotName] = {}
    """For a trait that a call may leave out: the trait whose capture its chain then gets."""
    fusion: Fusion

    @model_validator(mode="after")
    def _stand_ins_fit(self) -> Self:
        for absent, source in self.stand_ins.items():
            media = {self.traits[name][0].medium for name in (absent, source) if name in self.traits}
            if {absent, source} - self.traits.keys() or source in self.stand_ins or len(media) > 1:
                raise ValueError(f"{source} can't stand in for {absent}")
        return self

    @staticmethod
    def read(document: Any, parts: Parts, *, quick: bool = False) -> "Recipe":
        """Raises `ValueError`, saying where the first fault is."""
        try:
            return Recipe.model_validate(document, context={"parts": parts, "quick": quick})
        except ValidationError as error:
            raise ValueError(first_fault(error)) from error

    def written(self) -> dict[str, Any]:
        return dict(self) | {
            "traits": {name: [step.written() for step in chain] for name, chain in self.traits.items()},
            "fusion": dict(self.fusion) | {"steps": [step.written() for step in self.fusion.steps]},
        }


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".lstrip(": ")


def slot_of(name: str) -> Slot:
    return Slot(*name.split(":"))


class Stage(NamedTuple):
    """A step that has been fitted."""

    step: Step
    state: State


def rated(output: Any) -> Rated:
    return output if isinstance(output, Rated) else Rated(output)


def run_stages(stages: Sequence[Stage], value: Any) -> Rated:
    """The last output, with the lowest quality and all the measures that the steps gave."""
    result = Rated(value)
    for step, state in stages:
        value, quality, measures = rated(step.apply(result.value, state))
        result = Rated(value, min(quality, result.quality), {**result.measures, **measures})
    return result
