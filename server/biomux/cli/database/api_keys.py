"""`biomux keys`. Where they can, these work on the database itself, so a lost key locks nobody out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from biomux.cli.common import Run, command, operator, remote_option
from biomux.names import gallery_id, parse_gallery
from biomux.security.roles import Role
from biomux_client.v1 import access_pb2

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
@remote_option
def create(run: Run, name: str, role: Role, galleries: tuple[str, ...], new_database: bool) -> None:
    """Makes a key, and prints it this once."""
    from biomux.security.api_keys import Principal

    if not new_database and run.works_remotely():
        with run.client() as client:
            key = client.create_api_key(name, role.name, galleries=galleries).secret
    else:
        with _keys(run, create=new_database) as record:
            key = record.create(Principal(name, role, tuple(map(gallery_id, galleries))), operator())
    run.say({"name": name, "role": str(role), "galleries": galleries, "key": key}, key)


@command("list")
@remote_option
def list_keys(run: Run) -> None:
    """Lists the keys' names, roles and galleries."""
    from biomux.security.api_keys import Principal

    if run.works_remotely():
        with run.client() as client:
            principals = [
                Principal(
                    key.id,
                    Role[access_pb2.Role.Name(key.role).removeprefix("ROLE_")],
                    tuple(map(parse_gallery, key.galleries)),
                )
                for key in client.list_api_keys()
            ]
    else:
        with _keys(run) as record:
            principals = list(record.principals().values())
    run.table(
        {"keys": [principal._asdict() | {"role": str(principal.role)} for principal in principals]},
        [[name, role, ", ".join(galleries) or "all galleries"] for name, role, galleries in principals],
    )


@command()
@click.argument("name")
@remote_option
def revoke(run: Run, name: str) -> None:
    """Ends a key, and its open streams, within two seconds."""
    if run.works_remotely():
        with run.client() as client:
            client.revoke_api_key(name)
    else:
        with _keys(run) as record:
            record.revoke(name, operator())
    run.say({"revoked": name}, f"Revoked {name}.")


keys = click.Group("keys", [create, list_keys, revoke], help="Manages API keys.")
