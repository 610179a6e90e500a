"""What all commands share: settings, output, errors, and the way to the server."""

import getpass
import json
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import grpc

from biomux import local_server
from biomux.errors import BiomuxError, Unavailable
from biomux.settings import Settings, load_settings
from biomux_client import CallError, Client, SourceError
from biomux_client.connection import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from biomux.storage.sql.database import Database

F = TypeVar("F", bound=Callable[..., Any])

OTHER_OUTCOME, ERROR = 1, 2
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@dataclass(frozen=True)
class Run:
    """One run of a command."""

    settings: Settings
    as_json: bool

    def say(self, data: Any, text: str) -> None:
        click.echo(json.dumps(data) if self.as_json else text)

    def table(self, data: Any, rows: Sequence[Sequence[object]]) -> None:
        widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            for row in rows
        )
        self.say(data, "\n".join(lines) or "None.")

    @contextmanager
    def client(self) -> Iterator[Client]:
        settings, folder = self.settings, self.settings.data_dir
        announced = local_server.read_note(folder, local_server.ADDRESS_FILE)
        address, key, authority = (
            settings.server or announced or DEFAULT_ADDRESS,
            settings.api_key,
            settings.tls_ca,
        )
        # The local key goes to the data folder's own server alone: anyone may listen on another port.
        if announced and _one_spelling(address) == _one_spelling(announced):
            key = key or local_server.read_note(folder, local_server.KEY_FILE)
            if not authority and (folder / local_server.CERTIFICATE_FILE).exists():
                authority = folder / local_server.CERTIFICATE_FILE
            address = address if authority else announced
        identity = settings.model_dump(include={"tls_client_cert", "tls_client_key"})
        with Client(address, key, tls_ca=authority, **identity) as client:
            try:
                yield client
            except CallError as error:
                if error.reason == grpc.StatusCode.UNAVAILABLE.name:
                    advice = f"No server answers at {address}. Start one with `biomux serve`, or set BIOMUX_SERVER."
                    raise Unavailable("NO_SERVER", f"{advice} ({error})") from error
                raise

    def database(self) -> "closing[Database]":
        from biomux.storage.sql.database import Database

        return closing(Database(self.settings))


def _one_spelling(address: str) -> str:
    return address.lower().replace("localhost:", "127.0.0.1:")


def operator() -> str:
    """Who the audit log names for a command that works on the database itself."""
    try:
        return f"user {getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def trait_name(text: str) -> str:
    return text.lower().replace("-", "_")


trait_option = partial(
    click.option, "--trait", type=trait_name, metavar="TRAIT", help="Such as face or finger-vein."
)
gallery_option = click.option("--gallery", default="default", show_default=True, help="The gallery's id.")
dpi_option = click.option("--dpi", type=float, help="The scans' resolution.")
server_option = click.option("--server", metavar="HOST:PORT", help="Default: the server of the data folder.")


def command(name: str | None = None) -> Callable[[Callable[..., bool | None]], click.Command]:
    """The function takes a `Run` and its own options. Returning False means an outcome other than success.

    An option that has a setting's name goes into the settings.
    """

    def decorate(function: Callable[..., bool | None]) -> click.Command:
        @wraps(function)
        def run(as_json: bool, config: Path | None, **arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in Settings.model_fields if name in arguments}
            try:
                succeeded = function(Run(load_settings(config, **flags), as_json), **arguments)
            except (click.ClickException, click.Abort, BrokenPipeError):
                raise
            except Exception as error:  # status 1 would read as "no match"
                _report(error, as_json)
                sys.exit(ERROR)
            sys.exit(OTHER_OUTCOME if succeeded is False else 0)

        built = click.command(name)(run)
        built.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."),
            click.Option(["--config"], type=FILE, help="A TOML file of settings."),
            click.Option(["--data-dir"], metavar="FOLDER", help="Where the gallery and keys are."),
            click.Option(["--models-dir"], metavar="FOLDER", help="Where the models are."),
        ]
        return built

    return decorate


class Commands(click.Group):
    """Reports wrong usage and Ctrl-C as any other error."""

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if not as_json:
                raise
            _report(BiomuxError("BAD_USAGE", error.format_message()), as_json)
        except KeyboardInterrupt:
            _report(BiomuxError("INTERRUPTED", "Interrupted."), as_json)
        sys.exit(ERROR)


def _report(error: Exception, as_json: bool) -> None:
    if isinstance(error, BiomuxError | CallError | SourceError):
        reason, message = error.reason, error.message
    elif isinstance(error, OSError):
        reason, message = (
            "FILE_ERROR",
            f"{error.filename}: {error.strerror}" if error.filename else str(error),
        )
    else:
        traceback.print_exception(error)
        reason, message = "INTERNAL", repr(error)
    click.echo(f"Error: {message}", err=True)
    if as_json:
        click.echo(json.dumps({"error": {"reason": reason, "message": message}}))
