"""Copies all that an embedded server needs into a new data folder, while it runs."""

import os
import shutil
import tempfile
from pathlib import Path

from biomux import local_server
from biomux.errors import AlreadyExists, InvalidRequest
from biomux.private_files import write_private
from biomux.settings import Settings
from biomux.storage.sql.engines import DATABASE_FILE
from biomux.storage.store import KEY_FILE, Store


def back_up(store: Store, settings: Settings, folder: Path) -> None:
    """The folder appears whole or not at all."""
    if not store.database.file:
        raise InvalidRequest(
            "NOT_EMBEDDED", "This backs up SQLite. For PostgreSQL, use pg_dump and copy the key file."
        )
    if folder.exists() and any(folder.iterdir()):
        raise AlreadyExists("FILE_EXISTS", f"{folder} is not empty. Name a new folder.")
    if settings.bundles.resolve() in (folder := folder.resolve()).parents:
        raise InvalidRequest("BAD_ARGUMENT", f"{folder} is inside the bundles folder. Name another.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        (draft := Path(staging, "backup")).mkdir(mode=0o700)
        (draft / DATABASE_FILE).touch(mode=0o600)
        earlier_keys = store.vault.lines()
        with store.database.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(draft / DATABASE_FILE),))
        # A rotation may have added or retired keys meanwhile.
        write_private(draft / KEY_FILE, "".join(dict.fromkeys([*store.vault.lines(), *earlier_keys])))
        if local_key := local_server.read_note(settings.data_dir, local_server.KEY_FILE):
            write_private(draft / local_server.KEY_FILE, local_key + "\n")
        if settings.bundles.is_dir():
            shutil.copytree(settings.bundles, draft / "bundles")
        for path in filter(Path.is_file, draft.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(folder)
