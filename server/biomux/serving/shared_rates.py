"""Hands the live error rates from the first worker, which measures them, to the others."""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from biomux.private_files import write_private
from biomux.settings import Settings
from biomux.telemetry.accuracy import TrialSet


class SharedRates:
    def __init__(self, settings: Settings) -> None:
        self._file = (
            Path(os.environ["PROMETHEUS_MULTIPROC_DIR"], "rates.json") if settings.workers > 1 else None
        )
        self._own: Sequence[TrialSet] | None = None
        self._writing = threading.Lock()

    def publish(self, trial_sets: Sequence[TrialSet]) -> None:
        with self._writing:
            self._own = trial_sets
            if self._file:
                write_private(self._file, json.dumps([asdict(each) for each in trial_sets]))

    def latest(self) -> Sequence[TrialSet]:
        if self._own is None and self._file:
            with suppress(FileNotFoundError):
                return [TrialSet(**each) for each in json.loads(self._file.read_text())]
        return self._own or ()
