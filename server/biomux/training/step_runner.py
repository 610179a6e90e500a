"""Fits and runs single steps over many captures, with a checkpoint for each step."""

from collections import Counter
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from biomux.engine.plugins.isolation import guarded
from biomux.errors import NotConfigured, Unusable
from biomux.evaluation.scoring import in_parallel
from biomux.inference.catalogue import Catalogue
from biomux.inference.in_process import InProcess
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.sdk import Audio, Examples, State, Step, Training
from biomux.sdk.bundles import StepRecord, digest_of
from biomux.sdk.recipes import rated
from biomux.settings import CORES


@dataclass(frozen=True)
class Row:
    """A capture, or one of each trait, on its way through the steps."""

    key: str
    """A digest of all that the value was made from."""
    value: Any
    subject: str
    file: Path = Path()


class StepRunner:
    """`folder` keeps what each step learned. `cache` keeps every output, for one who fits many times."""

    def __init__(
        self,
        folder: Path,
        *,
        dpi: float | None = None,
        landmarks: Path | None = None,
        cache: MutableMapping[str, Any] | None = None,
    ) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.refusals: Counter[str] = Counter()
        self._dpi = dpi
        self._landmarks = landmarks
        self._cache = cache
        self._models = Catalogue([], InProcess(folder, CORES))

    def decoded(self, first: Step, files: Sequence[tuple[str, Path]]) -> list[Row]:
        """Of (subject, file) pairs."""

        def decode(row: Row) -> list[Any]:
            data = row.file.read_bytes()
            return [decode_audio(data) if first.medium is Audio else decode_image(data, self._dpi)]

        rows = [Row(digest_of(path.read_bytes()), None, subject, path) for subject, path in files]
        return self._each("reading", [first.medium.__name__, self._dpi], decode, rows)

    def fit(self, step: Step, rows: Sequence[Row], seed: int) -> StepRecord:
        labels = np.unique([row.subject for row in rows], return_inverse=True)[1]
        landmarks = self._landmarks and digest_of(self._landmarks.read_bytes())
        key = digest_of([step.written(), [row.key for row in rows], labels.tolist(), seed, landmarks])
        done = self.folder / f"{key}.json"
        if not done.exists():
            files = [row.file for row in rows if row.file.name]
            training = Training(seed, done.with_suffix(".checkpoint"), self._landmarks)
            with guarded(step.name):
                try:
                    learned = step.fit(Examples([row.value for row in rows], labels, files), training)
                except ModuleNotFoundError as error:
                    raise NotConfigured(
                        "TRAINING_NOT_INSTALLED",
                        f"The part {step.name} needs {error.name}. Run: pip install '.[train]'",
                    ) from error
                draft = done.with_suffix(".draft")
                draft.write_text(StepRecord.save(learned, self.folder).model_dump_json())
            draft.replace(done)
            training.checkpoint.unlink(missing_ok=True)
        return StepRecord.model_validate_json(done.read_text())

    def state(self, record: StepRecord) -> State:
        for spec in record.specs(self.folder).values():
            self._models.add(spec)
        return record.state(self.folder, self._models)

    def apply(self, step: Step, record: StepRecord, rows: Sequence[Row], *, first: bool = False) -> list[Row]:
        """Rows that the step refuses are left out."""
        state = self.state(record)

        def run(row: Row) -> list[Any]:
            people = step.split(row.value, state) if first else [row.value]
            if not people:
                raise Unusable("NOT_FOUND", "Nobody was found.")
            return [rated(step.apply(people[0], state)).value]

        return self._each(step.name, [step.written(), record.files], run, rows)

    def with_variants(self, step: Step, rows: Sequence[Row]) -> list[Row]:
        def vary(row: Row) -> list[Any]:
            return list(step.variants(row.value, np.random.default_rng(int(row.key, 16))))

        return [*rows, *self._each(step.name, "variants", vary, rows)]

    def _each(self, name: str, how: Any, work: Callable[[Row], list[Any]], rows: Sequence[Row]) -> list[Row]:
        def attempt(row: Row) -> list[Any] | Unusable:
            try:
                with guarded(name):
                    return work(row)
            except Unusable as refusal:
                return refusal.with_traceback(None)

        results = {} if self._cache is None else self._cache
        method = digest_of(how)
        keys = [digest_of([row.key, method]) for row in rows]
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in results}
        results.update(zip(missing, in_parallel(name, attempt, list(missing.values())), strict=True))
        outputs = []
        for key, row in zip(keys, rows, strict=True):
            if isinstance(result := results[key], Unusable):
                self.refusals[result.reason] += 1
            else:
                outputs += [replace(row, key=f"{key}{at}", value=value) for at, value in enumerate(result)]
        return outputs
