"""Does an operator's chores, without the seconds that a new process takes."""

import os
import uuid
from contextlib import contextmanager

from click.testing import CliRunner

from biomux.cli.main import main
from biomux_client import CallError, Client
from tests.harness import Printed, outcome

LIGHT = {"plugins": "iris fusion"}


def cli(data_dir, *arguments, **variables):
    """Runs the command on a data folder, with the settings file that lies in it."""
    environment = {name: None for name in os.environ if name.startswith("BIOMUX_")}
    environment["BIOMUX_DATA_DIR"] = str(data_dir)
    if (data_dir / "biomux.toml").exists():
        environment["BIOMUX_CONFIG"] = str(data_dir / "biomux.toml")
    environment |= {name: str(value) for name, value in variables.items()}
    done = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
    return Printed(done.exit_code, done.stdout, done.stderr)


def error_of(data_dir, *arguments, **variables):
    printed = cli(data_dir, *arguments, "--json", **variables)
    assert printed.status == 2, printed
    return printed.json["error"]["reason"]


def new_key(server, role, *galleries, name=None):
    scope = [f"--gallery={gallery}" for gallery in galleries]
    return cli(
        server.data_dir, "keys", "create", name or uuid.uuid4().hex, "--role", role, *scope
    ).out.strip()


def client_as(server, role, *galleries, name=None):
    return Client(server.address, new_key(server, role, *galleries, name=name))


@contextmanager
def on_both(replicas, **settings):
    """A client of each replica, and a new gallery."""
    with replicas[0].client() as one, replicas[1].client() as other:
        one.create_gallery(gallery := uuid.uuid4().hex, **settings)
        yield one, other, gallery


def tried(call, *arguments, **options):
    """The outcome, or the error's reason."""
    try:
        return outcome(call(*arguments, **options))
    except CallError as error:
        return error.reason


def bytes_in(folder):
    contents = []
    for path in folder.rglob("*"):
        try:
            contents.append(path.read_bytes())
        except (IsADirectoryError, FileNotFoundError):  # a running server drops files
            continue
    return b"".join(contents)
