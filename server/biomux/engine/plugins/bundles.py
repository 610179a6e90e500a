"""Keeps the server's own copy of each trained bundle, for as long as a gallery uses it."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from biomux.engine.plugins.components import Components
from biomux.inference.files import file_digest
from biomux.storage.values import DAY_SECONDS, Gallery

KEPT_SECONDS = 30 * DAY_SECONDS
"""After its last gallery has gone, in case a backup of that gallery is restored."""
_LAST_USED = ".last-used"


def install_bundle(components: Components, source: str) -> str:
    """The name of a copy of `source`, a path on the server or the name of a bundle in the bundles folder.

    Training again into the same folder would otherwise make the gallery's templates useless.
    """
    home = components.settings.bundles
    components.plugins.bundle_models(
        home / source
    )  # refuses a folder that is no bundle, before any of it is read
    name = copy_bundle(home / source, home)
    components.bundle(home / name)
    return name


def copy_bundle(folder: Path, home: Path) -> str:
    """Into `home`, under a name that is a digest of its files."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    name = hashlib.sha256(repr([(path.name, file_digest(path)) for path in files]).encode()).hexdigest()[:16]
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    note_use(home, name)
    with tempfile.TemporaryDirectory(dir=home) as staging:
        copy = Path(staging, name)
        copy.mkdir()
        for path in files:
            shutil.copyfile(path, copy / path.name)
        with suppress(OSError):  # it is there already
            copy.rename(home / name)
    return name


def note_use(home: Path, name: str) -> None:
    with suppress(OSError):  # a read-only folder is never pruned
        (home / f"{name}{_LAST_USED}").touch()


def prune_bundles(components: Components, galleries: Sequence[Gallery]) -> None:
    """Only those that were seen in use are ever removed, since the folder may hold the user's own."""
    if any(gallery.unreadable for gallery in galleries):
        return
    home, used = components.settings.bundles, {each.policy.bundle for each in galleries} - {""}
    components.keep_bundles({home / name for name in used})
    for name in used:
        note_use(home, name)
    for note in home.glob(f"*{_LAST_USED}"):
        with suppress(OSError):
            if note.stem not in used and note.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(home / note.stem, ignore_errors=True)
                note.unlink()
