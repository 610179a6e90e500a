"""What servers leave in their data folder, so that a CLI which shares the folder needs no set-up.

Each holds a lock on its note, which the system releases however the server ends.
"""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from biomux.private_files import write_private
from biomux_client.connection import join_address

KEY_FILE = "local.key"
_NOTES, _ADDRESS, _CERTIFICATE, _LOCK = "servers", "address", "server.crt", "lock"


class Announced(NamedTuple):
    address: str
    certificate: Path | None


def reachable_at(host: str, port: int) -> str:
    """The address, from this machine, of what listens there."""
    return join_address("localhost" if host in ("0.0.0.0", "::") else host, port)


@contextmanager
def announcing(data_dir: Path, address: str, certificate: Path | None) -> Iterator[None]:
    running_servers(data_dir)  # clears away the notes of those that were killed
    note = data_dir / _NOTES / f"{time.time_ns()}-{secrets.token_hex(4)}"
    for folder in (note.parent, note):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(note / _LOCK):
        try:
            if certificate:
                write_private(note / _CERTIFICATE, certificate.read_text())
            write_private(note / _ADDRESS, address + "\n")
            yield
        finally:
            shutil.rmtree(note, ignore_errors=True)


def running_servers(data_dir: Path) -> list[Announced]:
    """The last to start comes first."""
    found = []
    for note in sorted((path.parent for path in data_dir.glob(f"{_NOTES}/*/{_ADDRESS}")), reverse=True):
        try:
            with FileLock(note / _LOCK, blocking=False):
                shutil.rmtree(note, ignore_errors=True)
        except (Timeout, OSError):  # where the folder is read-only, the note is taken at its word
            if address := read_note(note, _ADDRESS):
                found.append(Announced(address, next(note.glob(_CERTIFICATE), None)))
    return found


def read_note(data_dir: Path, name: str) -> str | None:
    try:
        return (data_dir / name).read_text().strip()
    except FileNotFoundError:
        return None
