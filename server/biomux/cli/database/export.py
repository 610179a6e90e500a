"""`biomux export` and `restore`."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from biomux.cli.common import FILE, OUTPUT, Run, command, gallery_option
from biomux.cli.database.audited_store import audited_store, subject_progress
from biomux.errors import AlreadyExists, InvalidRequest, NotConfigured

if TYPE_CHECKING:
    from biomux.storage.values import Subject

_key_option = click.option("--key-file", type=OUTPUT, help="The export's key. Default: FILE.key.")


@command()
@click.argument("file", type=OUTPUT)
@_key_option
@gallery_option
def export(run: Run, file: Path, key_file: Path | None, gallery: str) -> bool:
    """Writes a gallery to FILE, encrypted. The key file is made if there is none."""
    from biomux.storage import export as export_file
    from biomux.storage.encryption import Vault

    key_file, left_out = key_file or Path(f"{file}.key"), list[str]()

    def is_readable(subject: "Subject") -> bool:
        if subject.unreadable:
            left_out.append(subject.name)
            click.echo(f"Left out {subject.name!r}: {subject.unreadable}.", err=True)
        return not subject.unreadable

    if file.exists() or file.resolve() == key_file.resolve():
        raise AlreadyExists("FILE_EXISTS", f"{file} is taken. Name a new file.")
    if not file.parent.is_dir():
        raise InvalidRequest("NOT_A_FOLDER", f"There is no folder {file.parent} for {file.name}.")
    with audited_store(run) as (store, note), tempfile.TemporaryDirectory(dir=file.parent) as staging:
        found, draft = store.galleries.get(gallery), Path(staging, "export")
        members = subject_progress(export_file.all_subjects(store, found), total=found.subject_count)
        pairs = [
            each
            for verdict in (False, True)
            for each in store.reviews.page(found, 0, None, different=verdict)
        ]
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            count = export_file.write_export(
                output,
                Vault(key_file, create=True),
                found,
                filter(is_readable, members),
                pairs,
            )
            output.flush()
            os.fsync(output.fileno())
        if found.policy.bundle and (bundle := run.settings.bundles / found.policy.bundle).is_dir():
            shutil.copytree(bundle, _bundle_beside(file), dirs_exist_ok=True)
        draft.rename(file)
        note("ExportGallery", gallery)
    run.say(
        {
            "gallery": gallery,
            "subjects": count,
            "file": str(file),
            "key_file": str(key_file),
            "left_out": left_out,
        },
        f"Wrote {count} subjects to {file}. Restoring needs {key_file}: keep it, in another place.",
    )
    return not left_out


@command()
@click.argument("file", type=FILE)
@_key_option
@click.option("--gallery", help="A new or empty gallery. Default: the one that was exported.")
def restore(run: Run, file: Path, key_file: Path | None, gallery: str | None) -> None:
    """Reads a gallery back from FILE: all of it, or nothing."""
    from biomux.engine.plugins.bundles import copy_bundle
    from biomux.names import gallery_id
    from biomux.storage import export as export_file
    from biomux.storage.encryption import Vault

    def open_vault() -> Vault:
        if not (path := key_file or Path(f"{file}.key")).exists():
            raise InvalidRequest("EXPORT_KEY_MISSING", f"There is no {path}. Name the key with --key-file.")
        return Vault(path, create=False)

    with file.open("rb") as source, ExitStack() as stack:
        found, members, pairs = export_file.read_export(source, open_vault)
        store, note = stack.enter_context(audited_store(run, create=True))
        found = replace(found, name=gallery_id(gallery or found.name))
        if found.policy.bundle and _bundle_beside(file).is_dir():
            copy_bundle(_bundle_beside(file), run.settings.bundles)
        if found.policy.bundle and not (bundle := run.settings.bundles / found.policy.bundle).is_dir():
            raise NotConfigured("BUNDLE_MISSING", f"The gallery uses a trained bundle. Copy it to {bundle}.")
        count = export_file.restore(store, found, subject_progress(members), pairs)
        note("RestoreGallery", found.name)
    run.say({"gallery": found.name, "subjects": count}, f"Restored {count} subjects to {found.name}.")


def _bundle_beside(file: Path) -> Path:
    return Path(f"{file}.bundle")
