"""`biomux keys`. These work on the database itself, so a lost key locks nobody out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from biomux.cli.common import Run, command

if TYPE_CHECKING:
    from biomux.gallery.keys import Keys


@contextmanager
def _keys(run: Run) -> Iterator["Keys"]:
    from biomux.gallery.keys import Keys

    with run.database() as database:
        yield Keys(database)


@command()
@click.argument("name")
def create(run: Run, name: str) -> None:
    """Makes a key, and prints it this once."""
    with _keys(run) as record:
        key = record.create(name)
    run.say({"name": name, "key": key}, key)


@command("list")
def list_keys(run: Run) -> None:
    """Lists the keys' names."""
    with _keys(run) as record:
        names = list(record.names().values())
    run.table({"keys": [{"name": name} for name in names]}, [[name] for name in names])


@command()
@click.argument("name")
def revoke(run: Run, name: str) -> None:
    """Ends a key within a second."""
    with _keys(run) as record:
        record.revoke(name)
    run.say({"revoked": name}, f"Revoked {name}.")


keys = click.Group("keys", [create, list_keys, revoke], help="Manages API keys.")
