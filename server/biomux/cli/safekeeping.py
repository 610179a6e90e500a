"""`biomux export`, `restore`, `template-keys`, `purge` and `audit`. These work on the database itself."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from biomux.cli.common import FILE, OUTPUT, Run, command, gallery_option, operator
from biomux.errors import AlreadyExists, InvalidRequest, NotConfigured

if TYPE_CHECKING:
    from biomux.gallery.store import Store

_progress = partial(tqdm, unit=" subjects", leave=False, disable=None)
_key_option = click.option("--key-file", type=OUTPUT, help="The export's key. Default: FILE.key.")


@contextmanager
def _store(run: Run) -> Iterator["Store"]:
    from biomux.gallery.store import Store

    with run.database() as database:
        store = Store(database, run.settings)
        yield store
        store.audit.flush()


def _note(store: "Store", action: str, gallery: str = "") -> None:
    from biomux.gallery.audit import Event

    store.audit.note(Event(operator(), action, gallery=gallery))


@command()
@click.argument("file", type=OUTPUT)
@_key_option
@gallery_option
def export(run: Run, file: Path, key_file: Path | None, gallery: str) -> None:
    """Writes a gallery to FILE, encrypted. The key file is made if there is none."""
    from biomux.gallery import archive
    from biomux.gallery.vault import Vault

    key_file = key_file or Path(f"{file}.key")
    if file.exists() or file.resolve() == key_file.resolve():
        raise AlreadyExists("FILE_EXISTS", f"{file} is taken. Name a new file.")
    if not file.parent.is_dir():
        raise InvalidRequest("NOT_A_FOLDER", f"There is no folder {file.parent} for {file.name}.")
    with _store(run) as store, tempfile.TemporaryDirectory(dir=file.parent) as staging:
        found, draft = store.galleries.get(gallery), Path(staging, "export")
        members = _progress(archive.all_subjects(store, found), total=found.subject_count)
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            count = archive.write_archive(output, Vault(key_file, create=True), found, members)
            output.flush()
            os.fsync(output.fileno())
        draft.rename(file)
        _note(store, "ExportGallery", gallery)
    run.say(
        {"gallery": gallery, "subjects": count, "file": str(file), "key_file": str(key_file)},
        f"Wrote {count} subjects to {file}. Restoring needs {key_file}: keep it, in another place.",
    )


@command()
@click.argument("file", type=FILE)
@_key_option
@click.option("--gallery", help="A new or empty gallery. Default: the one that was exported.")
def restore(run: Run, file: Path, key_file: Path | None, gallery: str | None) -> None:
    """Reads a gallery back from FILE: all of it, or nothing."""
    from biomux.engine.bundles import bundles_dir
    from biomux.engine.requests import gallery_id
    from biomux.gallery import archive
    from biomux.gallery.vault import Vault

    def open_vault() -> Vault:
        if not (path := key_file or Path(f"{file}.key")).exists():
            raise InvalidRequest("EXPORT_KEY_MISSING", f"There is no {path}. Name the key with --key-file.")
        return Vault(path, create=False)

    with file.open("rb") as source, _store(run) as store:
        found, members = archive.read_archive(source, open_vault)
        found = replace(found, name=gallery_id(gallery or found.name))
        if found.policy.bundle and not (bundle := bundles_dir(run.settings) / found.policy.bundle).is_dir():
            raise NotConfigured("BUNDLE_MISSING", f"The gallery uses a trained bundle. Copy it to {bundle}.")
        count = archive.restore(store, found, _progress(members))
        _note(store, "RestoreGallery", found.name)
    run.say({"gallery": found.name, "subjects": count}, f"Restored {count} subjects to {found.name}.")


@command("list")
def list_template_keys(run: Run) -> None:
    """Lists the keys by id, the sealing key first, and how many subjects each protects."""
    from biomux.gallery.rotation import key_usage

    with _store(run) as store:
        usage = {key_id.hex(): count for key_id, count in key_usage(store).items()}
    run.table({"keys": usage}, [[key_id, f"{count} subjects"] for key_id, count in usage.items()])


@command()
@click.option("--no-new-key", is_flag=True, help="Use the file's first key, as when you manage the file.")
def rotate(run: Run, no_new_key: bool) -> None:
    """Adds a key, and encrypts every subject with it. Servers that share the key file go on serving."""
    from biomux.gallery.rotation import reseal

    with _store(run) as store, _progress() as progress:
        if not no_new_key:
            store.vault.add_key()
        count = 0
        for done in reseal(store):
            count += done
            progress.update(done)
        key_id = store.vault.key_ids()[0].hex()
        _note(store, f"RotateTemplateKey {key_id}")
    run.say(
        {"key": key_id, "subjects": count},
        f"Encrypted {count} subjects with the key {key_id}. Back up {store.vault.path} again.",
    )


@command()
def retire(run: Run) -> None:
    """Removes the old keys that no subject needs. Feedback tokens and database backups of their time need them."""
    from biomux.gallery import rotation

    with _store(run) as store:
        retired = [key_id.hex() for key_id in rotation.retire(store)]
        for key_id in retired:
            _note(store, f"RetireTemplateKey {key_id}")
    run.say({"retired": retired}, f"Retired: {', '.join(retired) or 'none'}.")


@command()
def purge(run: Run) -> None:
    """Writes the database anew, without what erased subjects left in its free space. Calls wait meanwhile."""
    with _store(run) as store:
        store.database.purge()
        _note(store, "Purge")
    run.say({"purged": True}, "Purged.")


@command()
@click.option("--days", type=click.FloatRange(0), default=1, show_default=True, help="How far back.")
@click.option("--actor", help="A key's name.")
@click.option("--action", help="Such as DeleteSubject.")
@click.option("--gallery", help="A gallery's id.")
@click.option("--subject", help="A subject's id.")
def audit(run: Run, days: float, **filters: str | None) -> None:
    """Prints who did what, the oldest first. With --json, one object a line."""
    from biomux.engine.requests import subject_id
    from biomux.gallery.audit import Audit
    from biomux.gallery.values import DAY_SECONDS

    given = {name: subject_id(value) for name, value in filters.items() if value}
    with run.database() as database:
        for event in Audit(database).read(time.time() - days * DAY_SECONDS, **given):
            event["time"] = datetime.fromtimestamp(event["time"], UTC).isoformat(timespec="seconds")
            number = event["subject_number"]
            subject = json.dumps(event["subject"], ensure_ascii=False) if event["subject"] else "(erased)"
            cells = [event[name] or "-" for name in ("time", "actor", "peer", "action", "outcome", "gallery")]
            cells += [f"#{number} {subject}"] * bool(number) + [f"x{event['repeats']}"] * (
                event["repeats"] > 1
            )
            run.say(event, "  ".join(cells))


template_keys = click.Group(
    "template-keys", [list_template_keys, rotate, retire], help="Manages the keys that encrypt templates."
)
