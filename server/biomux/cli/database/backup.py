"""`biomux backup`."""

from pathlib import Path

import click

from biomux.cli.common import Run, command
from biomux.cli.database.audited_store import audited_store


@command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def backup(run: Run, folder: Path) -> None:
    """Copies the embedded database, its keys and its bundles to FOLDER, from which a server can start."""
    from biomux.storage.backup import back_up

    with audited_store(run) as (store, note):
        back_up(store, run.settings, folder)
        note("Backup")
    run.say({"folder": str(folder)}, f"Backed up to {folder}. It holds the keys too, so keep it safe.")
