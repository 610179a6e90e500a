"""Which files an unfinished import has enrolled, so that the next run goes on from there."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from biomux.cli.client.capture_options import CaptureFile


class Journal:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._lock = threading.Lock()
        file.seek(0)
        self._done = set(file.read().split())

    def __contains__(self, mark: str) -> bool:
        return mark in self._done

    def add(self, mark: str) -> None:
        with self._lock:
            print(f"\n{mark}", end="", file=self._file, flush=True)  # the last line may have been cut short


def mark_of(subject: str, file: CaptureFile, attributes: dict[str, str]) -> str:
    """It changes when the file or the attributes do."""
    status = file.path.stat()
    return _digest(
        subject,
        file.path.resolve(),
        file.trait,
        file.position,
        file.dpi,
        status.st_size,
        status.st_mtime_ns,
        sorted(attributes.items()),
    )


@contextmanager
def open_journal(data_dir: Path, *job: object) -> Iterator[Journal]:
    """The journal goes when the block ends without an exception."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data_dir / f"import-{_digest(*job)}.journal"
    path.touch(mode=0o600)
    with path.open("a+", encoding="ascii", errors="ignore") as file:
        yield Journal(file)
    path.unlink(missing_ok=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
