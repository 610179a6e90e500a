"""The folder that `biomux train` writes. Each file of arrays and each graph is named for its SHA-256."""

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from biomux.errors import NotConfigured
from biomux.sdk.curves import Curve
from biomux.sdk.models import Models, ModelSpec
from biomux.sdk.parts import Learned, State, Step
from biomux.sdk.recipes import Stage, first_fault

MANIFEST = "bundle.json"
CARD = "card.md"
_DIGITS = 24

FILE_NAME = rf"^[0-9a-f]{{{_DIGITS}}}\.(npz|onnx)$"

FileName = Annotated[str, Field(pattern=FILE_NAME)]


def digest_of(content: Any) -> str:
    """Of bytes, or of anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:_DIGITS]


class StepRecord(BaseModel):
    """Where what one step learned is kept."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    arrays: FileName | None = None
    graphs: dict[str, FileName] = {}
    notes: dict[str, Any] = {}

    @staticmethod
    def save(learned: Learned, folder: Path) -> "StepRecord":
        def stored(content: bytes, suffix: str) -> str:
            name = digest_of(content) + suffix
            (folder / name).write_bytes(content)
            return name

        packed = io.BytesIO()
        np.savez(packed, allow_pickle=False, **learned.arrays)
        return StepRecord(
            arrays=stored(packed.getvalue(), ".npz") if learned.arrays else None,
            graphs={name: stored(graph, ".onnx") for name, graph in learned.graphs.items()},
            notes=dict(learned.notes),
        )

    @property
    def files(self) -> list[str]:
        return [*filter(None, [self.arrays]), *self.graphs.values()]

    def specs(self, folder: Path) -> dict[str, ModelSpec]:
        return {
            name: ModelSpec(f"trained-{Path(file).stem}", str(folder.resolve() / file))
            for name, file in self.graphs.items()
        }

    def state(self, folder: Path, models: Models) -> State:
        arrays = dict(np.load(folder / self.arrays, allow_pickle=False)) if self.arrays else {}
        return State(arrays, {name: models.get(spec.name) for name, spec in self.specs(folder).items()})


def stages_of(
    steps: Sequence[Step], records: Sequence[StepRecord], folder: Path, models: Models
) -> list[Stage]:
    return [Stage(step, record.state(folder, models)) for step, record in zip(steps, records, strict=True)]


class BundleManifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    recipe: dict[str, Any]
    traits: dict[str, list[StepRecord]]
    fusion: list[StepRecord]
    curve: Curve

    @property
    def records(self) -> list[StepRecord]:
        return [record for chain in (*self.traits.values(), self.fusion) for record in chain]

    @property
    def digest(self) -> str:
        """Of all that shapes a template."""
        return digest_of([self.recipe, [record.files for record in self.records]])

    def write(self, folder: Path) -> None:
        content = self.model_dump(mode="json")
        (folder / MANIFEST).write_text(json.dumps({"checksum": digest_of(content), **content}, indent=1))

    @staticmethod
    def read(folder: Path) -> "BundleManifest":
        """Checks every file of the bundle."""
        with reading_bundle(folder):
            try:
                content = dict(json.loads((folder / MANIFEST).read_bytes()))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{MANIFEST} is not a JSON object") from error
            if content.pop("checksum", None) != digest_of(content):
                raise ValueError(f"{MANIFEST} does not match its checksum")
            manifest = BundleManifest.model_validate(content)
            for name in sorted({name for record in manifest.records for name in record.files}):
                if not (folder / name).is_file():
                    raise ValueError(f"{name} is missing")
                if digest_of((folder / name).read_bytes()) != Path(name).stem:
                    raise ValueError(f"{name} does not match its checksum")
            return manifest


@contextmanager
def reading_bundle(folder: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, EOFError, BadZipFile) as error:
        cause = first_fault(error) if isinstance(error, ValidationError) else error
        raise NotConfigured(
            "BUNDLE_DAMAGED", f"The bundle {folder} can't be used: {cause}. Copy it again, or train it again."
        ) from error
