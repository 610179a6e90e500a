"""Keeps the server's own copy of each trained bundle that a gallery uses."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from biomux.engine.plugins.components import Components
from biomux.inference.files import file_digest
from biomux.settings import Settings


def bundles_dir(settings: Settings) -> Path:
    return settings.bundles_dir or settings.data_dir / "bundles"


def install_bundle(components: Components, source: str) -> str:
    """The name of a copy of `source`, a path on the server or the name of a bundle in the bundles folder.

    Training again into the same folder would otherwise make the gallery's templates useless.
    """
    home = bundles_dir(components.settings)
    folder = home / source
    components.plugins.bundle_models(folder)  # refuses a folder that is no bundle, before any of it is read
    files = sorted(path for path in folder.iterdir() if path.is_file())
    name = hashlib.sha256(repr([(path.name, file_digest(path)) for path in files]).encode()).hexdigest()[:16]
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as staging:
        copy = Path(staging, name)
        copy.mkdir()
        for path in files:
            shutil.copyfile(path, copy / path.name)
        with suppress(OSError):  # it is there already
            copy.rename(home / name)
    components.bundle(home / name)
    return name
