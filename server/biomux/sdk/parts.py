"""The contract of the parts that a recipe composes."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationInfo, model_validator

from biomux.sdk.captures import Array, Audio, Image
from biomux.sdk.models import Model


class Part(BaseModel):
    """Its fields are its options in a recipe. A field whose type is a part takes any part of that kind."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    kind: ClassVar[str]

    @model_validator(mode="wrap")
    @classmethod
    def _named(cls, given: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        """Reads "name" or {part = "name", option = ..., quick = {option = ...}}."""
        given = {"part": given} if isinstance(given, str) else given
        if not (info.context and isinstance(given, dict) and "part" in given):
            if "name" not in vars(cls) and not isinstance(given, cls):
                raise ValueError('a part is "name" or {part = "name", ...}')
            return handler(given)
        fitting = {name: part for name, part in info.context["parts"].items() if issubclass(part, cls)}
        options = dict(given)
        name, quick = str(options.pop("part")), options.pop("quick", {})
        if name not in fitting:
            raise ValueError(f"there is no {cls.kind} {name!r}; there are {', '.join(sorted(fitting))}")
        if not isinstance(quick, dict):
            raise ValueError("quick must be a table of options")
        part: Self = fitting[name].model_validate(
            options | quick if info.context["quick"] else options, context=info.context
        )
        return part

    def written(self) -> dict[str, Any]:
        """As a recipe would give it, with every default spelt out."""
        return {"part": self.name} | {option: _written(value) for option, value in self}


def _written(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(map(_written, value))
    return value.written() if isinstance(value, Part) else value


Parts: TypeAlias = Mapping[str, type[Part]]


@dataclass(frozen=True)
class Examples:
    """What a step learns from: the outputs of the step before it, for the training people alone."""

    values: Sequence[Any]
    labels: Array
    """Each value's subject, from 0 up with no gaps."""
    files: Sequence[Path] = ()
    """Each value's capture. Empty once the traits are joined."""

    @property
    def stacked(self) -> Array:
        return np.array(self.values, np.float32)

    @property
    def matrix(self) -> Array:
        """One row a value."""
        return self.stacked.reshape(len(self.values), -1)


@dataclass(frozen=True)
class Training:
    """The circumstances of one step's fitting."""

    seed: int
    checkpoint: Path
    """A file of this step's own. It is still there when an interrupted run starts again."""
    landmarks: Path | None = None
    """What `--landmarks` gave."""

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Learned:
    """All that a step keeps of its fitting."""

    arrays: Mapping[str, Array] = field(default_factory=dict)
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    """ONNX files whose first axes are the batch."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """For the bundle's card: anything that JSON can hold."""


@dataclass(frozen=True)
class State:
    """What was `Learned`, ready for use."""

    arrays: Mapping[str, Array] = field(default_factory=dict)
    models: Mapping[str, Model] = field(default_factory=dict)


class Rated(NamedTuple):
    """A step's output with a verdict on the capture. The next step gets the value alone."""

    value: Any
    quality: float = 1.0
    measures: Mapping[str, float] = {}


class Step(Part):
    """One link of a recipe's chain.

    A trait's first step gets an `Image` or `Audio`, and its last gives an array. The first step of the fusion
    gets a dict of those arrays, by names such as "face" and "iris:left", and the last gives the embedding.
    """

    kind = "step"
    medium: ClassVar[type[Image] | type[Audio]] = Image
    """What the trait's captures are, if this is its first step."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        """Only this method may import torch or scikit-learn."""
        return Learned()

    @abstractmethod
    def apply(self, value: Any, state: State) -> Any:
        """May be called from many threads at once. May raise `Unusable`, or return `Rated`."""

    def apply_all(self, values: Sequence[Any], state: State) -> Sequence[Any]:
        return [self.apply(value, state) for value in values]

    def split(self, capture: Any, state: State) -> Sequence[Any]:
        """As `Extractor.split`, if this is a trait's first step."""
        return [capture]

    def variants(self, value: Any, random: np.random.Generator) -> Sequence[Any]:
        """Altered copies of an output, which the later steps also learn from."""
        return ()


class Selector(Step):
    """Keeps the best of a vector's features."""

    kind = "selector"

    @abstractmethod
    def choose(self, features: Array, labels: Array, training: Training) -> Array:
        """The columns to keep."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        features = examples.matrix
        chosen = np.asarray(self.choose(features, examples.labels, training))
        return Learned({"chosen": chosen}, notes={"kept": len(chosen), "of": features.shape[1]})

    def apply(self, value: Array, state: State) -> Array:
        return value.ravel().take(state.arrays["chosen"])


class Classifier(Step):
    """Names the training people, and gives an embedding in which new people can be compared."""

    kind = "classifier"

    @abstractmethod
    def scores(self, value: Any, state: State) -> Array:
        """One for each label of the examples, higher for likelier."""

    def apply(self, value: Any, state: State) -> Array:
        """By default, how much more the value is like each training person than like the rest."""
        scores = self.scores(value, state)
        centred: Array = scores - scores.mean()
        return centred


class Search(NamedTuple):
    best: Array
    history: Sequence[float]
    """The lowest cost so far, after each iteration."""


class Optimiser(Part):
    """A search without gradients, for a step that has it as an option."""

    kind = "optimiser"

    @abstractmethod
    def minimise(
        self, cost: Callable[[Array], float], dimensions: int, random: np.random.Generator
    ) -> Search:
        """Every coordinate runs from 0 to 1."""
