"""`biomux keys`. These work on the database itself, so a lost key locks nobody out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from biomux.cli.common import Run, command, operator
from biomux.security.roles import Role

if TYPE_CHECKING:
    from biomux.security.api_keys import ApiKeys


@contextmanager
def _keys(run: Run, *, create: bool = False) -> Iterator["ApiKeys"]:
    from biomux.security.api_keys import ApiKeys

    with run.database(create=create) as database:
        yield ApiKeys(database)


@command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(Role, case_sensitive=False),
    required=True,
    help="A sensor only identifies and verifies; an integrator manages subjects; an admin, galleries too.",
)
@click.option("--gallery", "galleries", multiple=True, help="Limit the key to these. Default: all.")
@click.option("--new-database", is_flag=True, help="Make the database if no server has run on it yet.")
def create(run: Run, name: str, role: Role, galleries: tuple[str, ...], new_database: bool) -> None:
    """Makes a key, and prints it this once."""
    from biomux.names import gallery_id
    from biomux.security.api_keys import Principal

    with _keys(run, create=new_database) as record:
        key = record.create(Principal(name, role, tuple(map(gallery_id, galleries))), operator())
    run.say({"name": name, "role": str(role), "galleries": galleries, "key": key}, key)


@command("list")
def list_keys(run: Run) -> None:
    """Lists the keys' names, roles and galleries."""
    with _keys(run) as record:
        principals = list(record.principals().values())
    run.table(
        {"keys": [principal._asdict() | {"role": str(principal.role)} for principal in principals]},
        [[name, role, ", ".join(galleries) or "all galleries"] for name, role, galleries in principals],
    )


@command()
@click.argument("name")
def revoke(run: Run, name: str) -> None:
    """Ends a key, and its open streams, within two seconds."""
    with _keys(run) as record:
        record.revoke(name, operator())
    run.say({"revoked": name}, f"Revoked {name}.")


keys = click.Group("keys", [create, list_keys, revoke], help="Manages API keys.")
