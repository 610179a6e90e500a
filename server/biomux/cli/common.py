"""What all commands share: settings, output, errors, and the way to the server."""

import getpass
import json
import sys
import traceback
from collections import Counter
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
        key, authority, own = settings.api_key, settings.tls_ca, local_server.running_servers(folder)
        address = settings.server or (own[0].address if own else DEFAULT_ADDRESS)
        # The local key goes to the data folder's own servers alone: anyone may listen on another port.
        if named := [each for each in own if _one_spelling(each.address) == _one_spelling(address)]:
            key = key or local_server.read_note(folder, local_server.KEY_FILE)
            authority = authority or named[0].certificate
            address = address if authority else named[0].address
        identity = settings.model_dump(include={"tls_client_cert", "tls_client_key"})
        with Client(address, key, tls_ca=authority, **identity) as client:
            try:
                yield client
            except CallError as error:
                if error.reason == grpc.StatusCode.UNAVAILABLE.name:
                    advice = f"No server answers at {address}. Start one with `biomux serve`, or set BIOMUX_SERVER."
                    raise Unavailable("NO_SERVER", f"{advice} ({error})") from error
                raise

    def works_remotely(self) -> bool:
        """For a command that opens the database where it can, and otherwise calls a server."""
        from biomux.storage.sql.engines import DATABASE_FILE

        settings, asked = self.settings, click.get_current_context().params.get("server")
        has_database = settings.database_url or (settings.data_dir / DATABASE_FILE).exists()
        return bool(asked or (settings.server and not has_database))

    def database(self, *, create: bool = False) -> "closing[Database]":
        from biomux.storage.sql.database import Database

        database = Database(self.settings, create=create)
        if database.is_new:
            click.echo(f"Made a new database at {database.place}.", err=True)
        return closing(database)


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
remote_option = click.option(
    "--server", metavar="HOST:PORT", help="Call this server as an admin. Default: open the database."
)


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

        built = click.command(name, cls=_Command)(run)
        built.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."),
            click.Option(["--config"], type=FILE, help="A TOML file of settings."),
            click.Option(["--data-dir"], metavar="FOLDER", help="Where the gallery and keys are."),
            click.Option(["--models-dir"], metavar="FOLDER", help="Where the models are."),
        ]
        return built

    return decorate


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would silently take the last value of an option that is given twice."""
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[0]} takes one value, but is given {times} times.", ctx)
        return super().parse_args(ctx, args)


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
    call = {"call_id": error.call_id} if isinstance(error, CallError) and error.call_id else {}
    click.echo(f"Error: {message}" + "".join(f" (call {each})" for each in call.values()), err=True)
    if as_json:
        click.echo(json.dumps({"error": {"reason": reason, "message": message, **call}}))
