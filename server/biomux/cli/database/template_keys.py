"""`biomux template-keys`."""

import click

from biomux.cli.common import Run, command
from biomux.cli.database.audited_store import audited_store, subject_progress


@command("list")
def list_template_keys(run: Run) -> None:
    """Lists the keys by id, the sealing key first, and how many subjects each protects."""
    from biomux.storage.key_rotation import key_usage

    with audited_store(run) as (store, _):
        usage = {key_id.hex(): count for key_id, count in key_usage(store).items()}
    run.table({"keys": usage}, [[key_id, f"{count} subjects"] for key_id, count in usage.items()])


@command()
@click.option("--no-new-key", is_flag=True, help="Use the file's first key, as when you manage the file.")
def rotate(run: Run, no_new_key: bool) -> None:
    """Adds a key, and encrypts every subject with it. Servers that share the key file go on serving."""
    from biomux.storage.key_rotation import reseal

    with audited_store(run) as (store, note), subject_progress() as progress:
        if not no_new_key:
            store.vault.add_key()
        count = 0
        for done in reseal(store):
            count += done
            progress.update(done)
        key_id = store.vault.key_ids()[0].hex()
        note(f"RotateTemplateKey {key_id}")
    run.say(
        {"key": key_id, "subjects": count},
        f"Encrypted {count} subjects with the key {key_id}. Back up {store.vault.path} again.",
    )


@command()
def retire(run: Run) -> None:
    """Removes the old keys that no subject needs. Feedback tokens and database backups of their time need them."""
    from biomux.storage import key_rotation

    with audited_store(run) as (store, note):
        retired = [key_id.hex() for key_id in key_rotation.retire(store)]
        for key_id in retired:
            note(f"RetireTemplateKey {key_id}")
    run.say({"retired": retired}, f"Retired: {', '.join(retired) or 'none'}.")


template_keys = click.Group(
    "template-keys", [list_template_keys, rotate, retire], help="Manages the keys that encrypt templates."
)
